// x * y as columns, ArrayLatency cycles later. The stages multiply limbs, add those products in pairs, and sum the
// columns. A product of two limbs is one DSP block, unless only a few of its bits count, and the processor has no other
// such blocks. x and y must come straight from registers, and the products go straight to some, so that the tools can
// move both into the blocks.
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
  // If x ends in a short limb, that one gets longer limbs of y: 22 bits, so that a pair is no longer.
  localparam int Rows = (Bits + LongBits - 1) / LongBits;
  localparam int LastStep = Bits - (Rows - 1) * LongBits <= ShortBits ? 22 : ShortBits;
  localparam int Pairs = (Bits + 2 * ShortBits - 1) / (2 * ShortBits);
  localparam int PairBits = LongBits + 2 * ShortBits;
  // With more than three rows, too many pairs would overlap in a column. So each passes its top bits on to the next.
  localparam bit PassesOn = Rows > 3;
  typedef logic [63:0] pair_t;
  typedef logic [WordBits+3:0] sum_t;  // of a column, in which fewer than 16 words meet
  // Yosys makes one tree only of additions that have one width. This cancels out, and keeps it from narrowing any.
  localparam sum_t Offset = sum_t'(1) << WordBits + 2;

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
          automatic pair_t y_limb = r == Rows - 1 ? pair_t'(y[j*LastStep+:LastStep])
              : pair_t'(y[j*ShortBits+:ShortBits]);

          products_q[r][j] <= is_kept ? x_limb * y_limb : '0;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i[1]) begin
      for (int r = 0; r < Rows; r++) begin
        for (int k = 0; k < Pairs; k++) begin
          automatic int step = r == Rows - 1 ? LastStep : ShortBits;
          automatic pair_t kept = ~(pair_t'('1) << (PassesOn && k < Pairs - 1 ? 2 * step : PairBits));
          automatic pair_t lower = products_q[r][2*k] & kept, upper = (products_q[r][2*k+1] << step) & kept;
          automatic pair_t passed_lower = '0, passed_upper = '0;

          if (PassesOn && k > 0) begin
            passed_lower = products_q[r][2*k-2] >> 2 * step;
            passed_upper = products_q[r][2*k-1] >> step;
          end
          pairs_q[r][k] <= (lower + (upper | passed_lower) + passed_upper) & ~(pair_t'('1) << PairBits);
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i[2]) begin
      for (int c = 0; c < Columns; c++) begin
        automatic sum_t column = Offset;

        for (int r = 0; r < Rows; r++) begin
          for (int k = 0; k < Pairs; k++) begin
            // Where the column starts, in the bits of the pair.
            automatic int start = c * WordBits - r * LongBits - 2 * k * (r == Rows - 1 ? LastStep : ShortBits);
            automatic int bits = PassesOn && k < Pairs - 1 ? 2 * ShortBits + 2 : PairBits;

            if (start > -WordBits && start < 0) column += sum_t'(word_t'(pairs_q[r][k] << -start));
            if (start >= 0 && start < bits) column += sum_t'(word_t'(pairs_q[r][k] >> start));
          end
        end
        column -= Offset;
        columns_o[c] <= padded_column_t'(column);
      end
    end
  end
endmodule
