// One stage of a valid/ready channel, whose outputs are all registers. It passes a value every cycle, a cycle later.
// It looks at data_i only when it takes it, and takes nothing during a reset.
module skid_buffer #(
  parameter int Width = 1
) (
  input  logic             clk_i, rst_ni,
  input  logic             valid_i,
  input  logic [Width-1:0] data_i,
  output logic             ready_o,
  output logic             valid_o,
  output logic [Width-1:0] data_o,
  input  logic             ready_i
);
  // ready_o falls a cycle after the output stalls. The spare holds the value that came in that cycle.
  logic [Width-1:0] spare_q;
  logic has_spare_q, has_next, stalled;

  assign stalled  = valid_o && !ready_i;
  assign has_next = has_spare_q || (valid_i && ready_o);

  always_ff @(posedge clk_i) begin
    if (ready_o) spare_q <= data_i;
    if (!stalled) data_o <= has_spare_q ? spare_q : data_i;

    valid_o     <= rst_ni && (stalled || has_next);
    has_spare_q <= rst_ni && stalled && has_next;
    ready_o     <= rst_ni && !(stalled && has_next);
  end
endmodule
