// Do two secret readings add up to more than 100? The server learns neither them nor the answer.
func.func @main(%readings: tensor<2xi8>) -> tensor<1xi1> {
  %limit = "tosa.const"() <{values = dense<100> : tensor<1xi32>}> : () -> tensor<1xi32>
  %wide = tosa.cast %readings : (tensor<2xi8>) -> tensor<2xi32>
  %total = tosa.reduce_sum %wide {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  %over = tosa.greater %total, %limit : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
  return %over : tensor<1xi1>
}
