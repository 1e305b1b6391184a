// 256 scalars, as 128 pairs. A read answers in the next cycle.
module scalar_table import fp_pkg::*, array_pkg::*; (
  input  logic       clk_i,
  input  logic       read_i,
  input  logic [6:0] read_pair_i,
  output fr_pair_t   pair_o,
  input  logic [1:0] write_i,
  input  logic [6:0] written_pair_i,
  input  fr_pair_t   pair_i
);
  for (genvar i = 0; i < 2; i++) begin : gen_half
    fr_t entries[128], entry_q;

    always_ff @(posedge clk_i) begin
      if (read_i) entry_q <= entries[read_pair_i];
      if (write_i[i]) entries[written_pair_i] <= pair_i[i];
    end
    assign pair_o[i] = entry_q;
  end
endmodule
