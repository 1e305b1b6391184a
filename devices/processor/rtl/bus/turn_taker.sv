// Gives an AXI address channel to the cores in turn. A core keeps it until memory has taken its burst.
module turn_taker #(
  parameter int Cores = 2,
  localparam int CoreBits = $clog2(Cores)
) (
  input  logic                clk_i, rst_ni,
  input  logic [Cores-1:0]    valid_i,
  input  logic                ready_i,
  output logic [CoreBits-1:0] owner_o,
  output logic                starts_o  // a burst is on the channel for its first cycle
);
  logic waiting_q;
  logic [CoreBits-1:0] owner_q;

  // The lowest core above the last owner, or else the lowest of all.
  always_comb begin
    owner_o = owner_q;
    if (!waiting_q) begin
      for (int i = Cores - 1; i >= 0; i--) if (valid_i[i]) owner_o = CoreBits'(i);
      for (int i = Cores - 1; i > 0; i--) if (valid_i[i] && CoreBits'(i) > owner_q) owner_o = CoreBits'(i);
    end
  end

  assign starts_o = valid_i != '0 && !waiting_q;

  always_ff @(posedge clk_i) begin
    waiting_q <= rst_ni && valid_i != '0 && !ready_i;
    owner_q   <= rst_ni ? owner_o : '0;
  end
endmodule
