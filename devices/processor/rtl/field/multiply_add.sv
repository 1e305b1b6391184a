// (addend + digit * operand) >> Shift, in two stages; the addend comes in the second. The sum must fit in SumBits.
// Unless wide_i, only 256 bits of the operand count, and the top tile works for whoever has it on loan.
module multiply_add import fp_pkg::*; #(
  parameter int DigitBits = TileBits,
  parameter int SumBits = DigitBits + 385,
  parameter int Shift = 0,
  localparam int TileRowBits = tile_row_bits(DigitBits)
) (
  input  logic                     clk_i, wide_i,
  input  logic [1:0]               enable_i,
  input  logic [DigitBits-1:0]     digit_i,
  input  fp_t                      operand_i,
  input  logic [SumBits-1:0]       addend_i,
  output logic [SumBits-Shift-1:0] sum_o,

  input  logic                     loan_enable_i,
  input  logic [DigitBits-1:0]     loan_digit_i,
  input  logic [TileBits-1:0]      loan_words_i,
  output logic [TileRowBits-1:0]   top_rows_o
);
  for (genvar i = 0; i < 2; i++) begin : gen_tile
    logic [TileRowBits-1:0] rows;
    limb_tile #(.DigitBits(DigitBits)) u_tile (
      .clk_i, .enable_i(enable_i[0]), .digit_i, .words_i(operand_i[i*TileBits+:TileBits]), .rows_o(rows)
    );
  end

  limb_tile #(.DigitBits(DigitBits)) u_top (
    .clk_i, .enable_i(wide_i ? enable_i[0] : loan_enable_i), .digit_i(wide_i ? digit_i : loan_digit_i),
    .words_i(wide_i ? operand_i[2*TileBits+:TileBits] : loan_words_i), .rows_o(top_rows_o)
  );

  row_sum #(.DigitBits(DigitBits), .SumBits(SumBits), .Shift(Shift)) u_sum (
    .clk_i, .enable_i(enable_i[1]), .addend_i, .sum_o,
    .rows_i({wide_i ? top_rows_o : TileRowBits'(0), gen_tile[1].rows, gen_tile[0].rows})
  );
endmodule
