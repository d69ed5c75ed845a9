// The engine with its clock and its memory, so that Python has nothing to do in most cycles.
module engine_harness (
    input rst, output irq,
    input load, input save, input [31:0] first, input [31:0] beats,
    input [7:0] s_axi_awaddr, input s_axi_awvalid, output s_axi_awready,
    input [31:0] s_axi_wdata, input [3:0] s_axi_wstrb, input s_axi_wvalid, output s_axi_wready,
    output [1:0] s_axi_bresp, output s_axi_bvalid, input s_axi_bready,
    input [7:0] s_axi_araddr, input s_axi_arvalid, output s_axi_arready,
    output [31:0] s_axi_rdata, output [1:0] s_axi_rresp, output s_axi_rvalid, input s_axi_rready
);
    reg clk = 0;
    always #5 clk = ~clk;

    wire [31:0] m_axi_araddr, m_axi_awaddr;
    wire [7:0] m_axi_arlen, m_axi_awlen;
    wire [`BUS_BITS-1:0] m_axi_rdata, m_axi_wdata;
    wire [1:0] m_axi_rresp, m_axi_bresp;
    wire m_axi_arvalid, m_axi_arready, m_axi_rlast, m_axi_rvalid, m_axi_rready;
    wire m_axi_awvalid, m_axi_awready, m_axi_wlast, m_axi_wvalid, m_axi_wready, m_axi_bvalid, m_axi_bready;

    hwgen_engine engine (
        .m_axi_arid(), .m_axi_arsize(), .m_axi_arburst(), .m_axi_rid(1'b0),
        .m_axi_awid(), .m_axi_awsize(), .m_axi_awburst(), .m_axi_wstrb(), .m_axi_bid(1'b0),
        .*
    );
    engine_store #(`BUS_BITS) store (.*);
    engine_memory #(`BUS_BITS) memory (
        .araddr(m_axi_araddr), .arlen(m_axi_arlen), .arvalid(m_axi_arvalid), .arready(m_axi_arready),
        .rdata(m_axi_rdata), .rresp(m_axi_rresp), .rlast(m_axi_rlast),
        .rvalid(m_axi_rvalid), .rready(m_axi_rready),
        .awaddr(m_axi_awaddr), .awlen(m_axi_awlen), .awvalid(m_axi_awvalid), .awready(m_axi_awready),
        .wdata(m_axi_wdata), .wlast(m_axi_wlast), .wvalid(m_axi_wvalid), .wready(m_axi_wready),
        .bresp(m_axi_bresp), .bvalid(m_axi_bvalid), .bready(m_axi_bready),
        .*
    );
endmodule
