// A queue that takes a valid/ready channel from one clock to an unrelated one. It passes a value in every cycle of the
// slower clock, and its head is a register. The two resets must overlap.
module clock_crossing #(
  parameter int Width = 1
) (
  input  logic             in_clk_i, in_rst_ni,
  input  logic             valid_i,
  input  logic [Width-1:0] data_i,
  output logic             ready_o,

  input  logic             out_clk_i, out_rst_ni,
  output logic             valid_o,
  output logic [Width-1:0] data_o,
  input  logic             ready_i
);
  // Sixteen entries cover a pointer's way to the other clock and back.
  localparam int LogDepth = 4;

  // The top bit counts laps, which tells a full queue from an empty one.
  typedef logic [LogDepth:0] pointer_t;

  // A Gray code changes one bit at a step, so the other clock sees either the old pointer or the new one.
  function automatic pointer_t gray(pointer_t count);
    return count ^ (count >> 1);
  endfunction

  // How the Gray codes of two pointers differ if they are a lap apart.
  localparam pointer_t Lap = gray(pointer_t'(2 ** LogDepth));

  (* ram_style = "distributed" *) logic [Width-1:0] entries[2**LogDepth];
  pointer_t written_q, written_gray_q, read_q, read_gray_q;
  (* ASYNC_REG = "true" *) pointer_t written_settling_q, written_seen_q, read_settling_q, read_seen_q;
  logic push, has_more, advances;

  assign ready_o = written_gray_q != (read_seen_q ^ Lap);
  assign push    = valid_i && ready_o;

  always_ff @(posedge in_clk_i) begin
    if (push) entries[written_q[LogDepth-1:0]] <= data_i;
  end

  always_ff @(posedge in_clk_i) begin
    read_settling_q <= read_gray_q;
    read_seen_q     <= read_settling_q;
    if (!in_rst_ni) begin
      written_q      <= '0;
      written_gray_q <= '0;
    end else if (push) begin
      written_q      <= written_q + 1'b1;
      written_gray_q <= gray(written_q + 1'b1);
    end
  end

  assign has_more = read_gray_q != written_seen_q;
  assign advances = has_more && (!valid_o || ready_i);

  always_ff @(posedge out_clk_i) begin
    if (advances) data_o <= entries[read_q[LogDepth-1:0]];
    valid_o <= out_rst_ni && (has_more || (valid_o && !ready_i));

    written_settling_q <= written_gray_q;
    written_seen_q     <= written_settling_q;
    if (!out_rst_ni) begin
      read_q      <= '0;
      read_gray_q <= '0;
    end else if (advances) begin
      read_q      <= read_q + 1'b1;
      read_gray_q <= gray(read_q + 1'b1);
    end
  end
endmodule
