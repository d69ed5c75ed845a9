// A product of polynomials modulo x^16 + 1 and 12289.
#ring = #polynomial.ring<coefficientType = !mod_arith.int<12289 : i32>, polynomialModulus = #polynomial.int_polynomial<1 + x**16>>
!poly = !polynomial.polynomial<ring = #ring>

func.func @main(%a: !poly, %b: !poly) -> !poly {
  %product = polynomial.mul %a, %b : !poly
  return %product : !poly
}
