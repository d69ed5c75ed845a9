// Fletcher's checksum of a stream of nibbles. Run it with --cycles.
module checksum (
    input  logic       clk,
    input  logic       valid,
    input  logic [3:0] data,
    output logic [7:0] sum
);
  typedef struct packed {logic [3:0] high, low;} sums_t;
  sums_t sums = '0;

  // The carry goes round, so this adds modulo 15.
  function automatic logic [3:0] add(logic [3:0] a, b);
    logic [4:0] total = a + b;
    return total[3:0] + 4'(total[4]);
  endfunction

  always_ff @(posedge clk)
    if (valid) sums <= '{low: add(sums.low, data), high: add(sums.high, add(sums.low, data))};

  assign sum = sums;
endmodule
