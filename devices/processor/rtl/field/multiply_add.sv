// (addend + digit * operand) >> Shift, in two stages; the addend comes in the second. The sum must fit in SumBits.
module multiply_add import fp_pkg::*; #(
  parameter int DigitBits = TileBits,
  parameter int SumBits = DigitBits + 385,
  parameter int Shift = 0
) (
  input  logic                     clk_i,
  input  logic [1:0]               enable_i,
  input  logic [DigitBits-1:0]     digit_i,
  input  fp_t                      operand_i,
  input  logic [SumBits-1:0]       addend_i,
  output logic [SumBits-Shift-1:0] sum_o
);
  localparam int Rows = $bits(fp_t) / WordBits;
  localparam int RowWords = row_words(DigitBits);
  localparam int Words = (SumBits + WordBits - 1) / WordBits;
  localparam int Cut = Words / 2 * WordBits;
  // Up to five rows and the addend meet in a column.
  typedef logic [WordBits+2:0] column_t;
  typedef logic [Words*WordBits-1:0] words_t;

  for (genvar i = 0; i < 3; i++) begin : gen_tile
    logic [RowWords*TileBits-1:0] rows;
    limb_tile #(.DigitBits(DigitBits)) u_tile (
      .clk_i, .enable_i(enable_i[0]), .digit_i, .words_i(operand_i[i*TileBits+:TileBits]), .rows_o(rows)
    );
  end

  // The columns are summed side by side. The one carry chain that follows is cut in two, with the upper half
  // ready for either carry, so that it is no longer than a modular adder's.
  always_ff @(posedge clk_i) begin
    if (enable_i[1]) begin
      automatic logic [3*RowWords*TileBits-1:0] rows = {gen_tile[2].rows, gen_tile[1].rows, gen_tile[0].rows};
      automatic words_t addend = words_t'(addend_i), low = '0, carries = '0;
      automatic column_t column = '0;
      automatic logic [Cut:0] lower;
      automatic logic [$bits(words_t)-Cut-1:0] upper;

      for (int c = 0; c < Words; c++) begin
        carries[c*WordBits+:WordBits] = WordBits'(column >> WordBits);
        column = column_t'(addend[c*WordBits+:WordBits]);
        for (int w = 0; w < RowWords; w++) begin
          if (c >= w && c - w < Rows) column += column_t'(rows[((c-w)*RowWords+w)*WordBits+:WordBits]);
        end
        low[c*WordBits+:WordBits] = column[WordBits-1:0];
      end
      lower = (Cut + 1)'(low[Cut-1:0]) + (Cut + 1)'(carries[Cut-1:0]);
      upper = low[$bits(words_t)-1:Cut] + carries[$bits(words_t)-1:Cut];
      sum_o <= (SumBits - Shift)'({lower[Cut] ? upper + 1'b1 : upper, lower[Cut-1:0]} >> Shift);
    end
  end
endmodule
