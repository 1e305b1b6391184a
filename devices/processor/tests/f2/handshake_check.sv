// Ends the simulation if an offer on an AXI channel is changed or withdrawn before it is taken.
module handshake_check #(
  parameter int Width = 1
) (
  input logic             clk_i, rst_ni, valid_i, ready_i,
  input logic [Width-1:0] data_i
);
  logic waiting_q = 1'b0;
  logic [Width-1:0] offered_q;

  always_ff @(posedge clk_i) begin
    waiting_q <= rst_ni && valid_i && !ready_i;
    offered_q <= data_i;
    if (rst_ni && waiting_q && (!valid_i || data_i != offered_q)) $fatal(1, "an offer changed before it was taken");
  end
endmodule
