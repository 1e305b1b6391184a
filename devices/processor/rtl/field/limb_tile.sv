// A digit times up to 128 bits, as one row for each 32-bit word; row r has the weight 2^(32 r). Limb products of
// weight 2^KeptBits or more are left out. Every product in the processor is made of these tiles.
module limb_tile import fp_pkg::*; #(
  parameter int DigitBits = TileBits,
  parameter int Rows = TileBits / WordBits,
  parameter int KeptBits = DigitBits + TileBits,
  localparam int RowBits = row_words(DigitBits) * WordBits
) (
  input  logic                     clk_i, enable_i,
  input  logic [DigitBits-1:0]     digit_i,
  input  logic [Rows*WordBits-1:0] words_i,
  output logic [Rows*RowBits-1:0]  rows_o
);
  localparam int Limbs = (DigitBits + LimbBits - 1) / LimbBits;
  // Left whole, a word would take four DSP blocks for each limb rather than two.
  localparam int Half = WordBits / 2;
  // A limb's product and the word carried into it: (2^26 - 1)(2^32 - 1) + 2^32 - 1 < 2^58.
  typedef logic [LimbBits+WordBits-1:0] partial_t;
  typedef logic [Limbs*LimbBits-1:0] limbs_t;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      automatic limbs_t digit = limbs_t'(digit_i);
      automatic logic [Rows*RowBits-1:0] rows = '0;

      for (int r = 0; r < Rows; r++) begin
        automatic partial_t lower = partial_t'(words_i[r*WordBits+:Half]);
        automatic partial_t upper = partial_t'({words_i[r*WordBits+Half+:Half], Half'(0)});
        automatic limbs_t low = '0;
        automatic partial_t partial = '0;

        for (int i = 0; i < Limbs; i++) begin
          automatic partial_t limb = partial_t'(digit[i*LimbBits+:LimbBits]);
          partial = partial >> LimbBits;
          if (i * LimbBits + r * WordBits < KeptBits) partial = limb * lower + limb * upper + partial;
          low[i*LimbBits+:LimbBits] = partial[LimbBits-1:0];
        end
        rows[r*RowBits+:RowBits] = RowBits'({partial[LimbBits+:WordBits], low});
      end
      rows_o <= rows;
    end
  end
endmodule
