// (addend + the rows of some tiles side by side) >> Shift, in one stage. The sum must fit in SumBits.
module row_sum import fp_pkg::*; #(
  parameter int DigitBits = TileBits,
  parameter int Tiles = 3,
  parameter int SumBits = DigitBits + 385,
  parameter int Shift = 0,
  localparam int RowWords = row_words(DigitBits)
) (
  input  logic                               clk_i, enable_i,
  input  logic [Tiles*RowWords*TileBits-1:0] rows_i,
  input  logic [SumBits-1:0]                 addend_i,
  output logic [SumBits-Shift-1:0]           sum_o
);
  localparam int Rows = Tiles * TileBits / WordBits;
  localparam int Words = (SumBits + WordBits - 1) / WordBits;
  localparam int Cut = Words / 2 * WordBits;
  // Up to five rows and the addend meet in a column.
  typedef logic [WordBits+2:0] column_t;
  typedef logic [Words*WordBits-1:0] words_t;

  // The columns are summed side by side. The one carry chain that follows is cut in two, with the upper half
  // ready for either carry, so that it is no longer than a modular adder's.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      automatic logic [Tiles*RowWords*TileBits-1:0] rows = rows_i;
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
