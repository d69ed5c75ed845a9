// The words of a simulated memory. +memory_bytes sets their number. A rising `load` or `save` copies `beats`
// beats from `first` on, from transfer.bin or to transfer.hex, each with its top byte first.
module engine_store #(parameter BITS = 64) (input load, input save, input [31:0] first, input [31:0] beats);
    reg [BITS-1:0] words [];
    int unsigned depth;
    initial begin
        longint unsigned bytes;
        void'($value$plusargs("memory_bytes=%d", bytes));
        depth = bytes / (BITS / 8);
        words = new[depth];
    end

    always @(posedge load) begin
        int file;
        reg [BITS-1:0] word;
        file = $fopen("transfer.bin", "rb");
        for (int i = 0; i < beats; i++) begin
            void'($fread(word, file));
            words[first + i] = word;
        end
        $fclose(file);
    end

    always @(posedge save) begin
        int file;
        file = $fopen("transfer.hex", "w");
        for (int i = 0; i < beats; i++) $fdisplay(file, "%h", words[first + i]);
        $fclose(file);
    end
endmodule

// An AXI port to the instance `store` beside it, which answers in order. What lies past its end is an error.
//
// +latency and +bandwidth (in 1/1024 beats a cycle) set it up. With +stall, it takes no address and earns no
// bandwidth in that many 1/1024 of its time, in random spells of its own.
module engine_memory #(parameter BITS = 64) (
    input clk, input rst,
    input [31:0] araddr, input [7:0] arlen, input arvalid, output arready,
    output reg [BITS-1:0] rdata, output reg [1:0] rresp, output reg rlast, output reg rvalid, input rready,
    input [31:0] awaddr, input [7:0] awlen, input awvalid, output awready,
    input [BITS-1:0] wdata, input wlast, input wvalid, output wready,
    output reg [1:0] bresp, output reg bvalid, input bready
);
    localparam BYTES = BITS / 8, BEAT = 1024, DECERR = 3;

    int unsigned latency, bandwidth, stall = 0;
    initial begin
        void'($value$plusargs("latency=%d", latency));
        void'($value$plusargs("bandwidth=%d", bandwidth));
        void'($value$plusargs("stall=%d", stall));
    end
    reg stalled = 0;
    always @(posedge clk) if (stall != 0) if ($urandom % 4 == 0) stalled <= $urandom % 1024 < stall;

    reg [31:0] read_at [64], read_due [64], write_at [64];
    reg [7:0] read_more [64], write_more [64];
    reg [31:0] answer_due [64];
    reg [1:0] answer [64];
    reg [5:0] asked, read, announced, written, answered;
    reg [7:0] read_beat, write_beat;
    reg write_failed;
    reg [31:0] now, credit;

    wire [31:0] reading = read_at[read] + read_beat, writing = write_at[written] + write_beat;
    // Writes go first, and the two directions share the bandwidth.
    assign wready = announced != written && credit >= BEAT;
    wire writes = wvalid && wready;
    wire reads = asked != read && $signed(now - read_due[read]) >= 0 && (!rvalid || rready)
        && credit >= (writes ? 2 * BEAT : BEAT);
    assign arready = asked + 6'd1 != read && !stalled;
    assign awready = announced + 6'd1 != answered && !stalled;

    always @(posedge clk) begin
        now <= now + 1;
        credit <= credit + (credit < 2 * BEAT && !stalled ? bandwidth : 0) - BEAT * reads - BEAT * writes;
        if (arvalid && arready && !rst) begin
            if (araddr[11:0] + (arlen + 1) * BYTES > 4096) $fatal(1, "a read crosses 4 kB");
            read_at[asked] <= araddr / BYTES;
            read_more[asked] <= arlen;
            read_due[asked] <= now + latency - 1;
            asked <= asked + 1;
        end
        if (rready) rvalid <= 0;
        if (reads) begin
            rvalid <= 1;
            rdata <= reading < store.depth ? store.words[reading] : 0;
            rresp <= reading < store.depth ? 0 : DECERR;
            rlast <= read_beat == read_more[read];
            read_beat <= read_beat == read_more[read] ? 0 : read_beat + 1;
            read <= read + (read_beat == read_more[read]);
        end
        if (awvalid && awready && !rst) begin
            if (awaddr[11:0] + (awlen + 1) * BYTES > 4096) $fatal(1, "a write crosses 4 kB");
            write_at[announced] <= awaddr / BYTES;
            write_more[announced] <= awlen;
            announced <= announced + 1;
        end
        if (writes && !rst) begin
            if (wlast != (write_beat == write_more[written])) $fatal(1, "a write burst has the wrong length");
            if (writing < store.depth) store.words[writing] = wdata;
            write_beat <= wlast ? 0 : write_beat + 1;
            write_failed <= !wlast && (write_failed || writing >= store.depth);
            answer[written] <= write_failed || writing >= store.depth ? DECERR : 0;
            answer_due[written] <= now + latency - 1;
            written <= written + wlast;
        end
        if (bready) bvalid <= 0;
        if (answered != written && $signed(now - answer_due[answered]) >= 0 && (!bvalid || bready)) begin
            bvalid <= 1;
            bresp <= answer[answered];
            answered <= answered + 1;
        end
        if (rst) begin
            {asked, read, announced, written, answered, read_beat, write_beat, write_failed} <= 0;
            {rvalid, bvalid, now, credit} <= 0;
        end
    end
endmodule
