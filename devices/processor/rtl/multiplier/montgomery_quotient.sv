// q = t * inverse mod R in each lane, QuotientLatency cycles later. Only the products of digits below R count, and of
// those just under R only the lower half. The table has t for the lower lane's digits, u for the upper's, and v for
// those of the inverse.
//
//   tile   size    wide     narrow
//   0      whole   t0 v0    t0 v0
//   1      half    t0 v2    t0 v1
//   2      half    t1 v1    t1 v0
//   3      whole   t0 v1    u0 v0
//   4      whole   t1 v0    u0 v1
//   5      half    t2 v0    u1 v0
module montgomery_quotient import fp_pkg::*, multiplier_pkg::*; (
  input  logic                       clk_i, wide_i, split_i,
  input  logic [QuotientLatency-1:0] enable_i,
  input  digit_t [2:0]               inverse_i,
  input  digit_t [2:0]               lower_i,
  input  digit_t [1:0]               upper_i,
  output lanes_t                     quotient_o  // a wide one has junk above it
);
  localparam int Tiles = 6, Words = $bits(lanes_t) / WordBits;
  localparam int Summing = ArrayLatency + 1, Carrying = ArrayLatency + 2;

  for (genvar t = 0; t < Tiles; t++) begin : gen_tile
    localparam int Ceiling = t == 0 || t == 3 || t == 4 ? 2 * DigitBits : DigitBits;
    logic [ArrayLatency:0] enable;
    digit_t x_q, y_q;
    padded_column_t [Ceiling/WordBits-1:0] columns;

    assign enable = t < 3 || wide_i || split_i ? enable_i[ArrayLatency:0] : '0;

    always_ff @(posedge clk_i) begin
      if (enable[0]) begin
        case (t)
          0:       {x_q, y_q} <= {lower_i[0], inverse_i[0]};
          1:       {x_q, y_q} <= {lower_i[0], wide_i ? inverse_i[2] : inverse_i[1]};
          2:       {x_q, y_q} <= {lower_i[1], wide_i ? inverse_i[1] : inverse_i[0]};
          3:       {x_q, y_q} <= wide_i ? {lower_i[0], inverse_i[1]} : {upper_i[0], inverse_i[0]};
          4:       {x_q, y_q} <= wide_i ? {lower_i[1], inverse_i[0]} : {upper_i[0], inverse_i[1]};
          default: {x_q, y_q} <= {wide_i ? lower_i[2] : upper_i[1], inverse_i[0]};
        endcase
      end
    end

    limb_array #(.Ceiling(Ceiling)) u_array (
      .clk_i, .enable_i(enable[ArrayLatency:1]), .x_i(x_q), .y_i(y_q), .columns_o(columns)
    );
  end

  word_t [Words-1:0] words_q, carries_q;

  always_ff @(posedge clk_i) begin
    if (enable_i[Summing]) begin
      automatic word_t carry = '0;

      for (int w = 0; w < Words; w++) begin
        automatic column_t low0 = column_t'(gen_tile[0].columns[w%DigitWords]);
        automatic column_t low1 = column_t'(gen_tile[1].columns[w%DigitWords]);
        automatic column_t low2 = column_t'(gen_tile[2].columns[w%DigitWords]);
        automatic column_t low3 = column_t'(gen_tile[3].columns[w%DigitWords]);
        automatic column_t low4 = column_t'(gen_tile[4].columns[w%DigitWords]);
        automatic column_t low5 = column_t'(gen_tile[5].columns[w%DigitWords]);
        automatic column_t high0 = column_t'(gen_tile[0].columns[w%DigitWords+DigitWords]);
        automatic column_t high3 = column_t'(gen_tile[3].columns[w%DigitWords+DigitWords]);
        automatic column_t high4 = column_t'(gen_tile[4].columns[w%DigitWords+DigitWords]);
        automatic column_t column;

        case (w / DigitWords)
          0:       column = low0;
          1:       column = high0 + (wide_i ? low3 : low1) + (wide_i ? low4 : low2);
          2:       column = wide_i ? high3 + high4 + low1 + low2 + low5 : low3;
          default: column = high3 + low4 + low5;
        endcase
        words_q[w]   <= word_t'(column);
        carries_q[w] <= wide_i || w != Words / 2 ? carry : '0;
        carry = word_t'(column >> WordBits);
      end
    end
  end

  wide_adder #(.Bits($bits(lanes_t))) u_carry (
    .clk_i, .enable_i(enable_i[Carrying]), .split_i(!wide_i), .a_i(words_q), .b_i(carries_q), .sum_o(quotient_o)
  );
endmodule
