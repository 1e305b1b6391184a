// (t + q * p) / R in each lane, ReductionLatency cycles later. It is below 2p.
//
// The division is exact, so any estimate of the sum that is short by less than R / 2 gives the result when rounded.
// Hence only the top word below R is summed, which is the guard. A product of digits that straddles R is cut to its
// upper half, and is short by less than R / 64. One that ends at R is cut to its corner, the top 16 bits of each
// digit, and is short by less than R / 2^15. With q for the lower lane's digits and u for the upper's:
//
//   tile   size     wide     narrow
//   0      whole    q2 p1    q1 p1
//   1      half     q1 p1    q0 p1
//   2      half     q2 p0    q1 p0
//   3      corner   q1 p0    q0 p0
//   4      whole    q1 p2    u1 p1
//   5      half     q0 p2    u0 p1
//   6      whole    q2 p2    u1 p0
//   7      corner   q0 p1    u0 p0
module montgomery_reduction import fp_pkg::*, multiplier_pkg::*; (
  input  logic                        clk_i, wide_i, split_i,
  input  logic [ReductionLatency-1:0] enable_i,
  input  digit_t [2:0]                modulus_i,
  input  digit_t [3:0]                quotient_i,
  // Each lane's t from the guard up, ArrayLatency + 1 cycles after its quotient.
  input  word_t [3*DigitWords:0]      lower_i,
  input  word_t [2*DigitWords:0]      upper_i,
  output lanes_t                      result_o
);
  localparam int Tiles = 8, Words = $bits(lanes_t) / WordBits, LaneWords = Words / 2, WideWords = 3 * DigitWords;
  localparam int Summing = ArrayLatency + 1, Carrying = ArrayLatency + 2;
  localparam int HalfFloor = DigitBits - 4;
  localparam column_t Rounding = column_t'(1) << WordBits - 1;

  for (genvar t = 0; t < Tiles; t++) begin : gen_tile
    localparam int Bits = t == 3 || t == 7 ? WordBits / 2 : DigitBits;
    localparam int Floor = t == 1 || t == 2 || t == 5 ? HalfFloor : 0;
    // The digits that it multiplies, from the table above. The upper lane's are digits 2 and 3 of the quotient.
    localparam int WideQ = t == 0 || t == 2 || t == 6 ? 2 : t == 1 || t == 3 || t == 4 ? 1 : 0;
    localparam int WideP = t >= 4 && t < 7 ? 2 : t < 2 || t == 7 ? 1 : 0;
    localparam int NarrowQ = (t < 4 ? 1 : 3) - t % 2;
    localparam int NarrowP = t % 4 < 2 ? 1 : 0;

    logic [ArrayLatency:0] enable;
    logic [Bits-1:0] x_q, y_q;
    padded_column_t [2*Bits/WordBits-1:0] columns;

    assign enable = t < 4 || wide_i || split_i ? enable_i[ArrayLatency:0] : '0;

    always_ff @(posedge clk_i) begin
      if (enable[0]) begin
        x_q <= wide_i ? quotient_i[WideQ][DigitBits-1-:Bits] : quotient_i[NarrowQ][DigitBits-1-:Bits];
        y_q <= wide_i ? modulus_i[WideP][DigitBits-1-:Bits] : modulus_i[NarrowP][DigitBits-1-:Bits];
      end
    end

    limb_array #(.Bits(Bits), .Floor(Floor)) u_array (
      .clk_i, .enable_i(enable[ArrayLatency:1]), .x_i(x_q), .y_i(y_q), .columns_o(columns)
    );
  end

  word_t [Words-1:0] words_q, carries_q;

  always_ff @(posedge clk_i) begin
    if (enable_i[Summing]) begin
      automatic column_t if_wide = {$bits(column_t){wide_i}};
      automatic word_t carry = '0;

      // Column 0 is the guard, of which only the carry counts.
      for (int i = 0; i <= WideWords; i++) begin
        automatic column_t column = column_t'(lower_i[i]);

        if (i == 0) begin
          column += column_t'(gen_tile[3].columns[0]) + (column_t'(gen_tile[7].columns[0]) & if_wide) + Rounding;
        end
        for (int c = 0; c < TileColumns; c++) begin
          automatic column_t whole0 = column_t'(gen_tile[0].columns[c]), whole6 = column_t'(gen_tile[6].columns[c]);
          automatic column_t half1 = column_t'(gen_tile[1].columns[c]), half2 = column_t'(gen_tile[2].columns[c]);
          automatic column_t whole4 = column_t'(gen_tile[4].columns[c]), half5 = column_t'(gen_tile[5].columns[c]);

          if (i == c + 1 - DigitWords) column += half1 + half2 + (half5 & if_wide);
          if (i == c + 1) column += whole0 + (whole4 & if_wide);
          if (i == c + 1 + DigitWords) column += whole6 & if_wide;
        end
        if (i > 0) begin
          words_q[i-1]   <= word_t'(column);
          carries_q[i-1] <= carry;
        end
        carry = word_t'(column >> WordBits);
      end
      words_q[Words-1:WideWords]   <= '0;
      carries_q[Words-1:WideWords] <= '0;

      // A narrow result leaves nothing in the columns above it, so the upper lane takes their place.
      if (split_i) begin
        for (int i = 0; i <= LaneWords; i++) begin
          automatic column_t column = column_t'(upper_i[i]);

          if (i == 0) column += column_t'(gen_tile[7].columns[0]) + Rounding;
          for (int c = 0; c < TileColumns; c++) begin
            automatic column_t half5 = column_t'(gen_tile[5].columns[c]), half6 = column_t'(gen_tile[6].columns[c]);

            if (i == c + 1 - DigitWords) column += half5 + half6;
            if (i == c + 1) column += column_t'(gen_tile[4].columns[c]);
          end
          if (i > 0) begin
            words_q[LaneWords+i-1]   <= word_t'(column);
            carries_q[LaneWords+i-1] <= carry;
          end
          carry = word_t'(column >> WordBits);
        end
      end
    end
  end

  wide_adder #(.Bits($bits(lanes_t))) u_carry (
    .clk_i, .enable_i(enable_i[Carrying]), .split_i(1'b0), .a_i(words_q), .b_i(carries_q), .sum_o(result_o)
  );
endmodule
