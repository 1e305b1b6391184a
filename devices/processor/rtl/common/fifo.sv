// A queue whose head is a register, so that no path runs through its RAM. A value is there two cycles after its push at
// the earliest. Pushing with no room or popping with no head is a fault of the user's.
module fifo #(
  parameter int Width = 1,
  parameter int LogDepth = 2  // of the RAM; the head holds one more
) (
  input  logic             clk_i, rst_ni,
  input  logic             push_i, pop_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] head_o,
  output logic             valid_o, room_o,
  output logic             empty_o  // not even a value on its way to the head
);
  logic [Width-1:0] entries[2**LogDepth];
  logic [LogDepth:0] written_q, read_q;
  logic has_more, advances;

  assign has_more = written_q != read_q;
  assign advances = has_more && (!valid_o || pop_i);
  assign room_o   = written_q != (read_q ^ {1'b1, LogDepth'(0)});
  assign empty_o  = !has_more && !valid_o;

  always_ff @(posedge clk_i) begin
    if (advances) head_o <= entries[read_q[LogDepth-1:0]];
    if (push_i) entries[written_q[LogDepth-1:0]] <= data_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      written_q <= '0;
      read_q    <= '0;
      valid_o   <= 1'b0;
    end else begin
      if (push_i) written_q <= written_q + 1'b1;
      if (advances) read_q <= read_q + 1'b1;
      valid_o <= has_more || (valid_o && !pop_i);
      assert (room_o || !push_i);
      assert (valid_o || !pop_i);
    end
  end
endmodule
