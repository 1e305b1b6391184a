// A queue whose head is readable the cycle after its push. Pushing when full or popping when empty is a fault
// of the user's.
module fifo #(
  parameter int Width = 1,
  parameter int LogDepth = 2
) (
  input  logic             clk_i, rst_ni,
  input  logic             push_i, pop_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] head_o,
  output logic             valid_o, room_o
);
  logic [Width-1:0] entries[2**LogDepth];
  logic [LogDepth:0] written_q, read_q;

  assign head_o  = entries[read_q[LogDepth-1:0]];
  assign valid_o = written_q != read_q;
  assign room_o  = written_q != (read_q ^ {1'b1, LogDepth'(0)});

  always_ff @(posedge clk_i) begin
    if (push_i) entries[written_q[LogDepth-1:0]] <= data_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      written_q <= '0;
      read_q    <= '0;
    end else begin
      if (push_i) written_q <= written_q + 1'b1;
      if (pop_i) read_q <= read_q + 1'b1;
      assert (room_o || !push_i);
      assert (valid_o || !pop_i);
    end
  end
endmodule
