// low * inverse mod 2^Bits, from the half of the limb products that matter.
module montgomery_quotient import fp_pkg::*; #(
  parameter int Bits = TileBits,
  localparam int Stages = quotient_stages(Bits)
) (
  input  logic              clk_i,
  input  logic [Stages-1:0] enable_i,
  input  logic [Bits-1:0]   low_i, inverse_i,
  output logic [Bits-1:0]   quotient_o
);
  localparam int Rows = (Bits + WordBits - 1) / WordBits;
  localparam int RowBits = row_words(Bits) * WordBits;
  typedef logic [Bits-1:0] digit_t;

  logic [Rows*RowBits-1:0] rows;
  digit_t total;

  limb_tile #(.DigitBits(Bits), .Rows(Rows), .KeptBits(Bits)) u_tile (
    .clk_i, .enable_i(enable_i[0]), .digit_i(low_i), .words_i((Rows * WordBits)'(inverse_i)), .rows_o(rows)
  );

  assign total = digit_t'(rows) + (digit_t'(rows >> RowBits) << WordBits)
      + (digit_t'(rows >> 2 * RowBits) << 2 * WordBits) + (digit_t'(rows >> 3 * RowBits) << 3 * WordBits);

  if (Stages == 1) begin : gen_direct
    assign quotient_o = total;
  end else begin : gen_registered
    always_ff @(posedge clk_i) if (enable_i[1]) quotient_o <= total;
  end
endmodule
