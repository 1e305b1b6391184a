// A RAM with two read ports, which answer in the next cycle, and one write port.
module fp2_bank import pairing_pkg::*; #(
  parameter  int Entries = 32,
  localparam int Bits = $clog2(Entries)
) (
  input  logic            clk_i,
  input  logic            read_left_i, read_right_i, write_i,
  input  logic [Bits-1:0] left_i, right_i, written_i,
  input  fp2_t            value_i,
  output fp2_t            left_o, right_o
);
  fp2_t entries[Entries];

  always_ff @(posedge clk_i) begin
    if (read_left_i) left_o <= entries[left_i];
    if (read_right_i) right_o <= entries[right_i];
    if (write_i) entries[written_i] <= value_i;
  end
endmodule
