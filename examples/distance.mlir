// The Manhattan distance between a secret point and one that the server knows.
func.func @main(%point: memref<4xi8> {secret.secret}, %site: memref<4xi8>) -> i16 {
  %zero = arith.constant 0 : i16
  %distance = affine.for %axis = 0 to 4 iter_args(%sum = %zero) -> i16 {
    %p = affine.load %point[%axis] : memref<4xi8>
    %s = affine.load %site[%axis] : memref<4xi8>
    %wide_p = arith.extsi %p : i8 to i16
    %wide_s = arith.extsi %s : i8 to i16
    %difference = arith.subi %wide_p, %wide_s : i16
    %step = math.absi %difference : i16
    %next = arith.addi %sum, %step : i16
    affine.yield %next : i16
  }
  return %distance : i16
}
