// Carries values beside a pipeline that never stalls: one goes in with each operand and comes out with its result.
// The pipeline has two stages or more, and at most 2**LogDepth values may be under way.
module escort #(
  parameter int Width = 1,
  parameter int LogDepth = 5
) (
  input  logic             clk_i, rst_ni,
  input  logic             enter_i, leave_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);
  logic unused_valid, unused_room, unused_empty;

  fifo #(.Width(Width), .LogDepth(LogDepth)) u_fifo (
    .clk_i, .rst_ni, .push_i(enter_i), .pop_i(leave_i), .data_i,
    .head_o(data_o), .valid_o(unused_valid), .room_o(unused_room), .empty_o(unused_empty)
  );
endmodule
