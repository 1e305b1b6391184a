// x * y as columns, ArrayLatency cycles later. Each product of two limbs is one DSP block, and the processor has no
// others. x and y must come straight from registers, and the products go straight to some, so that the tools can move
// both into the blocks. The second stage adds the products in pairs, which a block can do too.
module limb_array import fp_pkg::*, multiplier_pkg::*; #(
  parameter int Bits = DigitBits,
  // Products of limbs are left out if they are below 2^Floor, or multiples of 2^Ceiling.
  parameter int Floor = 0,
  parameter int Ceiling = 2 * Bits,
  localparam int Columns = (Ceiling + WordBits - 1) / WordBits
) (
  input  logic                         clk_i,
  input  logic [ArrayLatency-1:0]      enable_i,
  input  logic [Bits-1:0]              x_i, y_i,
  output padded_column_t [Columns-1:0] columns_o
);
  // A DSP block multiplies 26 by 17 bits.
  localparam int LongBits = 26, ShortBits = 17;
  // If x ends in a short limb, that one gets longer limbs of y: 22 bits, so that a pair still fits in 64.
  localparam int Rows = (Bits + LongBits - 1) / LongBits;
  localparam int LastStep = Bits - (Rows - 1) * LongBits <= ShortBits ? 22 : ShortBits;
  localparam int Pairs = (Bits + 2 * ShortBits - 1) / (2 * ShortBits);
  typedef logic [63:0] pair_t;
  typedef logic [WordBits+3:0] sum_t;  // of a column, in which fewer than 16 words meet

  pair_t [Rows-1:0][2*Pairs-1:0] products_q;
  pair_t [Rows-1:0][Pairs-1:0] pairs_q;
  // With zeros up to the end of the last limb.
  logic [Rows*LongBits-1:0] x;
  logic [2*Pairs*LastStep-1:0] y;

  assign x = $bits(x)'(x_i);
  assign y = $bits(y)'(y_i);

  always_ff @(posedge clk_i) begin
    if (enable_i[0]) begin
      for (int r = 0; r < Rows; r++) begin
        for (int j = 0; j < 2 * Pairs; j++) begin
          automatic int step = r == Rows - 1 ? LastStep : ShortBits;
          automatic logic is_kept = r * LongBits + j * step < Ceiling && (r + 1) * LongBits + (j + 1) * step > Floor;
          automatic pair_t x_limb = pair_t'(x[r*LongBits+:LongBits]);
          automatic pair_t y_limb = r == Rows - 1 ? pair_t'(y[j*LastStep+:LastStep]) : pair_t'(y[j*ShortBits+:ShortBits]);

          products_q[r][j] <= is_kept ? x_limb * y_limb : '0;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i[1]) begin
      for (int r = 0; r < Rows; r++) begin
        for (int k = 0; k < Pairs; k++) begin
          pairs_q[r][k] <= products_q[r][2*k] + (products_q[r][2*k+1] << (r == Rows - 1 ? LastStep : ShortBits));
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i[2]) begin
      for (int c = 0; c < Columns; c++) begin
        // Starting from -1 keeps every addition at its full width. Yosys makes one tree only of those that are.
        automatic sum_t column = '1;

        for (int r = 0; r < Rows; r++) begin
          for (int k = 0; k < Pairs; k++) begin
            // Where the column starts, in the bits of the pair.
            automatic int start = c * WordBits - r * LongBits - 2 * k * (r == Rows - 1 ? LastStep : ShortBits);
            if (start > -WordBits && start < 0) column += sum_t'(word_t'(pairs_q[r][k] << -start));
            if (start >= 0 && start < LongBits + 2 * ShortBits) column += sum_t'(word_t'(pairs_q[r][k] >> start));
          end
        end
        column += 1;
        columns_o[c] <= padded_column_t'(column);
      end
    end
  end
endmodule
