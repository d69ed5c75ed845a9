// What the Lattice cells in a board top do, as far as a zero-delay simulation can see.
`timescale 1ns / 1ps

// Runs at MULTIPLY / DIVIDE times the frequency that it measures on `source`.
module synthesised_clock #(parameter MULTIPLY = 1, DIVIDE = 1) (
    input source, reset, output reg clock = 0, output reg locked = 0
);
    real last = 0, period = 0;
    reg [3:0] edges = 0;
    always @(posedge source) begin
        period = $realtime - last;
        last = $realtime;
        edges <= reset ? 0 : edges + (edges != 15);
        locked <= !reset && edges == 15;
    end
    always begin
        wait (edges > 3);
        #(period * DIVIDE / MULTIPLY / 2) clock = !clock;
    end
endmodule

module EHXPLLL #(
    parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "INT_OP",
    CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOP_FPHASE = 0,
    CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0, CLKOS_FPHASE = 0,
    CLKOS2_ENABLE = "", CLKOS2_DIV = 1, CLKOS2_CPHASE = 0, CLKOS2_FPHASE = 0
) (input CLKI, RST, STDBY, output CLKOP, CLKOS, CLKOS2, LOCK);
    localparam integer VCO = 32'(CLKFB_DIV)
        * 32'(FEEDBK_PATH == "INT_OP" ? CLKOP_DIV : FEEDBK_PATH == "INT_OS" ? CLKOS_DIV : CLKOS2_DIV);
    synthesised_clock #(VCO, 32'(CLKI_DIV) * CLKOP_DIV) primary (CLKI, RST, CLKOP, LOCK);
    if (CLKOS_ENABLE == "ENABLED" && FEEDBK_PATH != "INT_OS")
        synthesised_clock #(VCO, 32'(CLKI_DIV) * CLKOS_DIV) secondary (CLKI, RST, CLKOS, );
endmodule

module SB_PLL40_PAD #(parameter DIVR = 0, DIVF = 0, DIVQ = 0, FEEDBACK_PATH = "", FILTER_RANGE = 0) (
    input PACKAGEPIN, RESETB, output PLLOUTGLOBAL, LOCK
);
    synthesised_clock #(DIVF + 1, (DIVR + 1) << DIVQ) primary (PACKAGEPIN, !RESETB, PLLOUTGLOBAL, LOCK);
endmodule

module ECLKSYNCB (input ECLKI, STOP, output ECLKO);
    reg running = 1;
    always @(negedge ECLKI) running <= !STOP;
    assign ECLKO = ECLKI && running;
endmodule

module CLKDIVF #(parameter DIV = "2.0") (input CLKI, RST, ALIGNWD, output reg CDIVX = 0);
    always @(posedge CLKI or posedge RST) CDIVX <= !RST && !CDIVX;
endmodule

module DDRDLLA (input CLK, RST, UDDCNTLN, FREEZE, output DDRDEL, output reg LOCK = 0);
    assign DDRDEL = 0;
    always @(posedge CLK) LOCK <= !RST;
endmodule

module FD1S3BX (input D, CK, PD, output reg Q = 1);
    always @(posedge CK or posedge PD) Q <= PD || D;
endmodule

// A tap is 25 ps.
module DELAYG #(parameter DEL_MODE = "", DEL_VALUE = 0) (input A, output Z);
    if (DEL_VALUE == 0) assign Z = A;
    else assign #(0.025 * DEL_VALUE) Z = A;
endmodule

module ODDRX1F (input SCLK, D0, D1, output Q);
    reg first = 0, second = 0;
    always @(posedge SCLK) {first, second} <= {D0, D1};
    assign Q = SCLK ? first : second;
endmodule

module IDDRX1F (input SCLK, D, output reg Q0 = 0, Q1 = 0);
    reg first = 0, second = 0;
    always @(posedge SCLK) {first, Q0, Q1} <= {D, first, second};
    always @(negedge SCLK) second <= D;
endmodule

// Not a cell. cocotb sees the edge of a clock that the HDL makes only after the registers have changed.
module held_past_edge #(parameter WIDTH = 1) (input [WIDTH-1:0] i, output reg [WIDTH-1:0] o = 0);
    initial #0.1 forever begin
        o = i;
        @(i) #0.1;
    end
endmodule
