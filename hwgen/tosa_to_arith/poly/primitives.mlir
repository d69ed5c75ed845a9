// The polynomial primitives on buffers of residues, as a Jinja template. Residues are unsigned.
//% set N = ring.degree
//% set word = "i%d" % bits
//% set wide = "i%d" % (2 * bits)
//% set row = "memref<%dx%s>" % (N, word)

//% for name in ("add", "sub", "mul")
func.func private @polynomial.residue_{{ name }}(%a: {{ word }}, %b: {{ word }}) -> {{ word }} {
  %q = arith.constant {{ ring.modulus }} : {{ wide }}
  %x = arith.extui %a : {{ word }} to {{ wide }}
  %y = arith.extui %b : {{ word }} to {{ wide }}
//% if name == "sub"
  %minus = arith.subi %q, %y : {{ wide }}
  %exact = arith.addi %x, %minus : {{ wide }}
//% else
  %exact = arith.{{ name }}i %x, %y : {{ wide }}
//% endif
  %reduced = arith.remui %exact, %q : {{ wide }}
  %result = arith.trunci %reduced : {{ wide }} to {{ word }}
  return %result : {{ word }}
}
//% endfor

//% for name in names if name.startswith(("from_", "to_"))
//% set type = name.partition("_")[2]
//% set width = 64 if type == "index" else type[1:] | int
//% set long = "i%d" % ([width, bits] | max * 2)
//% if name.startswith("from_")
func.func private @polynomial.{{ name }}(%a: {{ type }}) -> {{ word }} {
  %q = arith.constant {{ ring.modulus }} : {{ long }}
  %signed = arith.{{ "index_cast" if type == "index" else "extsi" }} %a : {{ type }} to {{ long }}
  %remainder = arith.remsi %signed, %q : {{ long }}
  %positive = arith.addi %remainder, %q : {{ long }}
  %reduced = arith.remui %positive, %q : {{ long }}
  %unsigned = arith.{{ "index_castui" if type == "index" else "extui" }} %a : {{ type }} to {{ long }}
  %is_residue = arith.cmpi ult, %unsigned, %q : {{ long }}
  %either = arith.select %is_residue, %unsigned, %reduced : {{ long }}
  %result = arith.trunci {{ "%either" if width == ring.element.width else "%reduced" }} : {{ long }} to {{ word }}
  return %result : {{ word }}
}
//% else
func.func private @polynomial.{{ name }}(%a: {{ word }}) -> {{ type }} {
  %long = arith.extui %a : {{ word }} to {{ long }}
  %result = arith.{{ "index_castui" if type == "index" else "trunci" }} %long : {{ long }} to {{ type }}
  return %result : {{ type }}
}
//% endif
//% endfor

//% for name, operation in (("add", "add"), ("sub", "sub"), ("pointwise", "mul"), ("scale", "mul"))
func.func private @polynomial.{{ name }}(%a: {{ row }}, %b: {{ word if name == "scale" else row }}) -> {{ row }} {
  %c = memref.alloc() : {{ row }}
  affine.for %j = 0 to {{ N }} {
    %x = affine.load %a[%j] : {{ row }}
//% if name != "scale"
    %y = affine.load %b[%j] : {{ row }}
//% endif
    %z = func.call @polynomial.residue_{{ operation }}(%x, {{ "%b" if name == "scale" else "%y" }}) : ({{ word }}, {{ word }}) -> {{ word }}
    affine.store %z, %c[%j] : {{ row }}
  }
  return %c : {{ row }}
}
//% endfor

//% for name in ("pack", "unpack")
func.func private @polynomial.{{ name }}(%a: {{ row }}) -> {{ row }} {
  return %a : {{ row }}
}
//% endfor

// Coefficient k of x^power * a, where x^N is -1.
func.func private @polynomial.shifted(%a: {{ row }}, %power: index, %k: index) -> {{ word }} {
  %zero = arith.constant 0 : {{ word }}
  %n = arith.constant {{ N }} : index
  %turn = arith.constant {{ 2 * N }} : index
  %two_turns = arith.constant {{ 4 * N }} : index
  %within = arith.remsi %power, %turn : index
  %back = arith.subi %two_turns, %within : index
  %from = arith.addi %back, %k : index
  %place = arith.remui %from, %turn : index
  %j = arith.remui %place, %n : index
  %x = memref.load %a[%j] : {{ row }}
  %minus = func.call @polynomial.residue_sub(%zero, %x) : ({{ word }}, {{ word }}) -> {{ word }}
  %wraps = arith.cmpi uge, %place, %n : index
  %result = arith.select %wraps, %minus, %x : {{ word }}
  return %result : {{ word }}
}

func.func private @polynomial.shift(%a: {{ row }}, %power: index) -> {{ row }} {
  %c = memref.alloc() : {{ row }}
  affine.for %k = 0 to {{ N }} {
    %x = func.call @polynomial.shifted(%a, %power, %k) : ({{ row }}, index, index) -> {{ word }}
    affine.store %x, %c[%k] : {{ row }}
  }
  return %c : {{ row }}
}

// The schoolbook product, which holds for any modulus.
func.func private @polynomial.mul(%a: {{ row }}, %b: {{ row }}) -> {{ row }} {
  %zero = arith.constant 0 : {{ word }}
  %c = memref.alloc() : {{ row }}
  affine.for %k = 0 to {{ N }} {
    %sum = affine.for %j = 0 to {{ N }} iter_args(%partial = %zero) -> {{ word }} {
      %x = func.call @polynomial.shifted(%a, %j, %k) : ({{ row }}, index, index) -> {{ word }}
      %y = affine.load %b[%j] : {{ row }}
      %term = func.call @polynomial.residue_mul(%x, %y) : ({{ word }}, {{ word }}) -> {{ word }}
      %next = func.call @polynomial.residue_add(%partial, %term) : ({{ word }}, {{ word }}) -> {{ word }}
      affine.yield %next : {{ word }}
    }
    affine.store %sum, %c[%k] : {{ row }}
  }
  return %c : {{ row }}
}

//% if roots
//% set table = "memref<%dx%s>" % (2 * N, word)
memref.global "private" constant @polynomial.root_powers : {{ table }} = dense<{{ roots }}>

// x times the root to the power e * step.
func.func private @polynomial.turned(%x: {{ word }}, %e: index, %step: index) -> {{ word }} {
  %powers = memref.get_global @polynomial.root_powers : {{ table }}
  %turn = arith.constant {{ 2 * N }} : index
  %whole = arith.muli %e, %step : index
  %power = arith.remui %whole, %turn : index
  %w = memref.load %powers[%power] : {{ table }}
  %result = func.call @polynomial.residue_mul(%x, %w) : ({{ word }}, {{ word }}) -> {{ word }}
  return %result : {{ word }}
}

// Stockham's transform: element k becomes the value at the root to the power (2k + 1) * step.
func.func private @polynomial.transform(%row0: {{ row }}, %step: index) -> {{ row }} {
//% for stage in range(N.bit_length() - 1)
//% set m = N // 2 ** (stage + 1)
  %row{{ stage + 1 }} = memref.alloc() : {{ row }}
  affine.for %j = 0 to {{ 2 ** stage }} {
    affine.for %k = 0 to {{ m }} {
      %even = affine.load %row{{ stage }}[%j * {{ 2 * m }} + %k] : {{ row }}
      %odd = affine.load %row{{ stage }}[%j * {{ 2 * m }} + %k + {{ m }}] : {{ row }}
      %e = affine.apply affine_map<(j) -> ((2 * j + 1) * {{ m }})>(%j)
      %term = func.call @polynomial.turned(%odd, %e, %step) : ({{ word }}, index, index) -> {{ word }}
      %sum = func.call @polynomial.residue_add(%even, %term) : ({{ word }}, {{ word }}) -> {{ word }}
      %difference = func.call @polynomial.residue_sub(%even, %term) : ({{ word }}, {{ word }}) -> {{ word }}
      affine.store %sum, %row{{ stage + 1 }}[%j * {{ m }} + %k] : {{ row }}
      affine.store %difference, %row{{ stage + 1 }}[%j * {{ m }} + %k + {{ N // 2 }}] : {{ row }}
    }
  }
//% endfor
  return %row{{ N.bit_length() - 1 }} : {{ row }}
}

func.func private @polynomial.ntt(%a: {{ row }}) -> {{ row }} {
  %forward = arith.constant 1 : index
  %c = func.call @polynomial.transform(%a, %forward) : ({{ row }}, index) -> {{ row }}
  return %c : {{ row }}
}

// With r the root, coefficient j is r^-j / N times the sum over k of (a[k] r^k) r^-(2j + 1)k.
func.func private @polynomial.intt(%a: {{ row }}) -> {{ row }} {
  %forward = arith.constant 1 : index
  %backward = arith.constant {{ 2 * N - 1 }} : index
  %scale = arith.constant {{ scale }} : {{ word }}
  %b = memref.alloc() : {{ row }}
  affine.for %k = 0 to {{ N }} {
    %x = affine.load %a[%k] : {{ row }}
    %y = func.call @polynomial.turned(%x, %k, %forward) : ({{ word }}, index, index) -> {{ word }}
    affine.store %y, %b[%k] : {{ row }}
  }
  %c = func.call @polynomial.transform(%b, %backward) : ({{ row }}, index) -> {{ row }}
  affine.for %j = 0 to {{ N }} {
    %x = affine.load %c[%j] : {{ row }}
    %y = func.call @polynomial.turned(%x, %j, %backward) : ({{ word }}, index, index) -> {{ word }}
    %z = func.call @polynomial.residue_mul(%y, %scale) : ({{ word }}, {{ word }}) -> {{ word }}
    affine.store %z, %c[%j] : {{ row }}
  }
  return %c : {{ row }}
}
//% endif
