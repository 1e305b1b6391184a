// a * b in each lane, ProductLatency cycles later, by Karatsuba's method on digits. A wide product takes six tiles
// rather than nine, and a narrow one three, so the same six make two lanes:
//
//   tile     wide                   narrow
//   0, 1     a0 b0, a1 b1           the same, for the lower lane
//   2        (a0 + a1)(b0 + b1)     the same, for the lower lane
//   3        a2 b2                  the same, for the upper lane
//   4        (a0 + a2)(b0 + b2)     a3 b3
//   5        (a1 + a2)(b1 + b2)     (a3 + a2)(b3 + b2)
module full_product import fp_pkg::*, multiplier_pkg::*; (
  input  logic                      clk_i, wide_i, split_i,
  input  logic [ProductLatency-1:0] enable_i,
  input  lanes_t                    a_i, b_i,
  output logic [767:0]              lower_o,  // a narrow product has junk above it
  output logic [511:0]              upper_o
);
  localparam int Tiles = 6, LowerWords = 6 * DigitWords, UpperWords = 4 * DigitWords;
  localparam int Summing = ArrayLatency + 3, Carrying = ArrayLatency + 4;
  // No column reaches this size in either direction, so adding it makes each positive. The next column pays it back.
  localparam column_t Bias = column_t'(1) << $bits(column_t) - 1, Debt = Bias >> WordBits;

  for (genvar t = 0; t < Tiles; t++) begin : gen_tile
    logic [Summing-1:0] enable;
    tile_t columns;

    assign enable = t < 3 || wide_i || split_i ? enable_i[Summing-1:0] : '0;

    for (genvar side = 0; side < 2; side++) begin : gen_side
      logic [3:0][1:0][HalfBits-1:0] operand;
      halves_t halves_q;

      assign operand = side == 0 ? a_i : b_i;

      always_ff @(posedge clk_i) begin
        if (enable[0]) begin
          for (int h = 0; h < 2; h++) begin
            automatic logic [HalfBits-1:0] d0 = operand[0][h], d1 = operand[1][h];
            automatic logic [HalfBits-1:0] d2 = operand[2][h], d3 = operand[3][h];

            case (t)
              0:       halves_q[h] <= {1'b0, d0};
              1:       halves_q[h] <= {1'b0, d1};
              2:       halves_q[h] <= {1'b0, d0} + {1'b0, d1};
              3:       halves_q[h] <= {1'b0, d2};
              4:       halves_q[h] <= wide_i ? {1'b0, d0} + {1'b0, d2} : {1'b0, d3};
              default: halves_q[h] <= {1'b0, wide_i ? d1 : d3} + {1'b0, d2};
            endcase
          end
        end
      end
    end

    karatsuba_tile u_tile (
      .clk_i, .enable_i(enable[Summing-1:1]), .x_i(gen_side[0].halves_q), .y_i(gen_side[1].halves_q),
      .columns_o(columns)
    );
  end

  // Each column of the product leaves a word in its own place, and a carry for the next. Up to seven terms meet in a
  // column of the lower lane, which leaves time for a carry to cross only half of a word. So it is summed in halves.
  localparam int StepBits = WordBits / 2;
  typedef logic [$bits(column_t)-StepBits-1:0] part_t;
  localparam part_t PartBias = part_t'(Bias >> StepBits), PartDebt = part_t'(Debt);

  logic [2*LowerWords-1:0][StepBits-1:0] lower_words_q, lower_carries_q;
  word_t [UpperWords-1:0] upper_words_q, upper_carries_q;

  always_ff @(posedge clk_i) begin
    if (enable_i[Summing]) begin
      automatic logic [StepBits-1:0] carry = '0;

      for (int h = 0; h < 2 * LowerWords; h++) begin
        automatic part_t own = h % 2 == 0 ? part_t'({StepBits{1'b1}}) : '1;
        automatic part_t if_wide = own & {$bits(part_t){wide_i}};
        automatic part_t part = h == 0 ? PartBias : PartBias - PartDebt;

        for (int c = h / 2 % DigitWords; c < TileColumns; c += DigitWords) begin
          automatic part_t d0 = gen_tile[0].columns[c][h%2*StepBits+:$bits(part_t)];
          automatic part_t d1 = gen_tile[1].columns[c][h%2*StepBits+:$bits(part_t)];
          automatic part_t m01 = gen_tile[2].columns[c][h%2*StepBits+:$bits(part_t)];
          automatic part_t d2 = gen_tile[3].columns[c][h%2*StepBits+:$bits(part_t)];
          automatic part_t m02 = gen_tile[4].columns[c][h%2*StepBits+:$bits(part_t)];
          automatic part_t m12 = gen_tile[5].columns[c][h%2*StepBits+:$bits(part_t)];

          if (h / 2 == c) part += d0 & own;
          if (h / 2 == c + DigitWords) part = part + (m01 & own) - (d0 & own) - (d1 & own);
          if (h / 2 == c + 2 * DigitWords) part = part + (d1 & own) + (m02 & if_wide) - (d0 & if_wide) - (d2 & if_wide);
          if (h / 2 == c + 3 * DigitWords) part = part + (m12 & if_wide) - (d1 & if_wide) - (d2 & if_wide);
          if (h / 2 == c + 4 * DigitWords) part += d2 & own;
        end
        lower_words_q[h]   <= StepBits'(part);
        lower_carries_q[h] <= carry;
        carry = StepBits'(part >> StepBits);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (split_i && enable_i[Summing]) begin
      automatic word_t carry = '0;

      for (int w = 0; w < UpperWords; w++) begin
        automatic column_t column = w == 0 ? Bias : Bias - Debt;

        for (int c = w % DigitWords; c < TileColumns; c += DigitWords) begin
          automatic column_t d2 = column_t'(gen_tile[3].columns[c]), d3 = column_t'(gen_tile[4].columns[c]);
          automatic column_t m23 = column_t'(gen_tile[5].columns[c]);

          // With `+=`, the difference would be a narrower sum by itself, which can get carry chains of its own.
          if (w == c) column += d2;
          if (w == c + DigitWords) column = column + m23 - d2 - d3;
          if (w == c + 2 * DigitWords) column += d3;
        end
        upper_words_q[w]   <= word_t'(column);
        upper_carries_q[w] <= carry;
        carry = word_t'(column >> WordBits);
      end
    end
  end

  wide_adder #(.Bits($bits(lower_o))) u_lower (
    .clk_i, .enable_i(enable_i[Carrying]), .split_i(1'b0), .a_i(lower_words_q), .b_i(lower_carries_q), .sum_o(lower_o)
  );
  wide_adder #(.Bits($bits(upper_o))) u_upper (
    .clk_i, .enable_i(split_i && enable_i[Carrying]), .split_i(1'b0), .a_i(upper_words_q), .b_i(upper_carries_q),
    .sum_o(upper_o)
  );
endmodule
