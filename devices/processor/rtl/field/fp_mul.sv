// Montgomery multiplier: a * b / R mod p, with R = 2^384 if wide_i and 2^256 if not. Takes a, b < p < R / 2.
// Takes a pair every cycle, or with split_i one in each lane; answers MulLatency cycles later, never stalls.
//
// It starts with s = a_0 * b, and each step makes s = (s + q * p) / 2^bits + a_next * b, where q clears the low
// digit of s. Since q depends on s alone, a_next * b is computed beside it and costs no stage. Without the term
// a_next * b, s stays below 2p: (2p + (2^bits - 1) * (b + p)) / 2^bits < 2p.
//
// A narrow product needs neither the last digit nor the top tile of any row, so the upper lane is made of those. It
// has two digits of 128 bits: the top tiles remove the first, and the last step removes the second.
module fp_mul import fp_pkg::*; (
  input  logic                clk_i, rst_ni,
  input  logic                wide_i, split_i,  // never both; they change only while no product is under way
  input  fp_t                 modulus_i,
  input  logic [TileBits-1:0] inverse_i,        // -1 / p mod 2^128
  input  logic                valid_i,
  input  lanes_t              a_i, b_i,
  output logic                valid_o,
  output lanes_t              product_o
);
  localparam int Last = Digits - 1, LastStart = step_start(Last);
  // The stage that multiplies by the last digit.
  localparam int LastProduct = product_start(Last);

  // Bit i says that stage i has operands: any, those of the upper lane, or those that have a last digit.
  logic [MulLatency:1] valid_q;
  logic [MulLatency-1:0] enable, last_enable;
  logic [LastProduct:0] upper_enable;

  always_ff @(posedge clk_i) valid_q <= rst_ni ? enable : '0;
  assign enable       = {valid_q[MulLatency-1:1], valid_i};
  assign upper_enable = split_i ? enable[LastProduct:0] : '0;
  assign last_enable  = wide_i || split_i ? enable : '0;
  assign valid_o      = valid_q[MulLatency];

  logic [TileBits-1:0] upper_low, upper_quotient;
  fr_t upper_b, upper_first_sum, upper_addend, lower_sum;
  fp_t upper_sum;

  // a_i * b, plus what the step before leaves above its digit.
  for (genvar i = 0; i < Digits; i++) begin : gen_product
    localparam int Bits = digit_bits(i), Offset = digit_offset(i), Start = product_start(i);

    logic [Bits-1:0] digit, loan_digit;
    logic [TileBits-1:0] loan_words;
    logic [tile_row_bits(Bits)-1:0] top_rows;
    logic [384:0] addend;
    logic [Bits+384:0] sum;
    logic loan_enable;
    fp_t b;

    if (i == 0) begin : gen_operands
      assign digit  = a_i[Bits-1:0];
      assign b      = b_i[383:0];
      assign addend = '0;
    end else begin : gen_operands
      localparam int Before = product_start(i - 1);
      logic is_upper;
      fp_t own_b;

      assign is_upper = i == Last && !wide_i;
      delay #(.Width(Bits), .Cycles(Start)) u_digit (
        .clk_i, .enable_i(enable[Start-1:0]), .data_i(is_upper ? a_i[384+:Bits] : a_i[Offset+:Bits]), .data_o(digit)
      );
      delay #(.Width(384), .Cycles(Start - Before)) u_b (
        .clk_i, .enable_i(enable[Start-1:Before]), .data_i(gen_product[i-1].b), .data_o(own_b)
      );
      assign b      = is_upper ? fp_t'(upper_b) : own_b;
      assign addend = is_upper ? 385'(upper_addend) : gen_step[i-1].high;
    end

    if (Bits < TileBits) begin : gen_loan
      assign loan_enable = upper_enable[2], loan_digit = upper_low[Offset+:Bits], loan_words = inverse_i;
    end else begin : gen_loan
      assign loan_enable = upper_enable[0], loan_digit = a_i[256+:Bits], loan_words = b_i[TileBits+Offset+:TileBits];
    end

    multiply_add #(.DigitBits(Bits)) u_product (
      .clk_i, .wide_i, .enable_i(i == Last ? last_enable[Start+:2] : enable[Start+:2]),
      .digit_i(digit), .operand_i(b), .addend_i((Bits + 385)'(addend)), .sum_o(sum),
      .loan_enable_i(loan_enable), .loan_digit_i(loan_digit), .loan_words_i(loan_words), .top_rows_o(top_rows)
    );
  end

  for (genvar i = 0; i < Digits; i++) begin : gen_step
    localparam int Bits = digit_bits(i), NextBits = digit_bits(i + 1);
    localparam int Start = step_start(i), Wait = quotient_stages(Bits);
    // Which half of the modulus the top tile multiplies by, if it is whole. The others have no borrower.
    localparam int Half = i == Last ? 1 : 0;

    logic [Wait+1:0] active;
    logic [Bits+384:0] sum;
    logic [Bits-1:0] quotient, low;
    logic [tile_row_bits(Bits)-1:0] top_rows;
    logic [384:0] high;
    logic [NextBits+384:0] raised, next_sum;

    assign active = i == Last ? last_enable[Start+:Wait+2] : enable[Start+:Wait+2];

    if (i == 0) begin : gen_input
      assign sum = gen_product[0].sum;
    end else if (i < Last) begin : gen_input
      assign sum = gen_step[i-1].next_sum;
    end else begin : gen_input
      assign sum = wide_i ? gen_step[i-1].next_sum : (Bits + 385)'(upper_sum);
    end

    montgomery_quotient #(.Bits(Bits)) u_quotient (
      .clk_i, .enable_i(active[Wait-1:0]), .low_i(sum[Bits-1:0]), .inverse_i(inverse_i[Bits-1:0]),
      .quotient_o(quotient)
    );
    delay #(.Width(385), .Cycles(Wait)) u_high (
      .clk_i, .enable_i(active[Wait-1:0]), .data_i(sum[Bits+:385]), .data_o(high)
    );
    delay #(.Width(Bits), .Cycles(Wait + 1)) u_low (
      .clk_i, .enable_i(active[Wait:0]), .data_i(sum[Bits-1:0]), .data_o(low)
    );

    if (i < Last - 1) begin : gen_raised
      logic unused_rows;
      assign unused_rows = ^top_rows;
      assign raised      = gen_product[i+1].sum;
    end else begin : gen_raised
      // There is no next digit to add.
      logic [384:0] high_q;
      always_ff @(posedge clk_i) if (active[Wait]) high_q <= high;
      assign raised = (NextBits + 385)'(i < Last && wide_i ? gen_product[Last].sum : (TileBits + 385)'(high_q));
    end

    multiply_add #(.DigitBits(Bits), .SumBits(Bits + NextBits + 385), .Shift(Bits)) u_reduce (
      .clk_i, .wide_i, .enable_i(active[Wait+:2]), .digit_i(quotient), .operand_i(modulus_i),
      .addend_i({raised, low}), .sum_o(next_sum),
      .loan_enable_i(Bits == TileBits && upper_enable[4]), .loan_digit_i(upper_quotient[Bits-1:0]),
      .loan_words_i(modulus_i[Half*TileBits+:TileBits]), .top_rows_o(top_rows)
    );
  end

  borrowed_step u_upper (
    .clk_i, .enable_i(upper_enable[5:1]), .low_o(upper_low), .quotient_o(upper_quotient), .sum_o(upper_first_sum),
    .first_quotient_rows_i(gen_product[0].top_rows), .second_quotient_rows_i(gen_product[1].top_rows),
    .product_rows_i({gen_product[3].top_rows, gen_product[2].top_rows}),
    .reduce_rows_i({gen_step[3].top_rows, gen_step[2].top_rows})
  );
  delay #(.Width(256), .Cycles(LastProduct)) u_upper_b (
    .clk_i, .enable_i(upper_enable[LastProduct-1:0]), .data_i(b_i[511:256]), .data_o(upper_b)
  );
  delay #(.Width(256), .Cycles(LastProduct - 5)) u_upper_addend (
    .clk_i, .enable_i(upper_enable[LastProduct:6]), .data_i(upper_first_sum), .data_o(upper_addend)
  );
  delay #(.Width(384), .Cycles(LastStart - LastProduct - 2)) u_upper_sum (
    .clk_i, .enable_i(last_enable[LastStart-1:LastProduct+2]), .data_i(gen_product[Last].sum[383:0]),
    .data_o(upper_sum)
  );

  // The lower lane waits while the last step works for the upper.
  delay #(.Width(256), .Cycles(MulLatency - 1 - LastStart)) u_lower_sum (
    .clk_i, .enable_i(enable[MulLatency-2:LastStart]), .data_i(gen_step[Last-1].next_sum[255:0]), .data_o(lower_sum)
  );

  always_ff @(posedge clk_i) begin
    if (enable[MulLatency-1]) begin
      automatic logic [384:0] less = gen_step[Last].next_sum - 385'(modulus_i);
      automatic fp_t last = !last_enable[MulLatency-1] ? '0 : less[384] ? gen_step[Last].next_sum[383:0] : less[383:0];
      automatic fr_t lower_less = lower_sum - modulus_i[255:0];

      product_o <= wide_i ? lanes_t'(last) : {last[255:0], lower_less[255] ? lower_sum : lower_less};
    end
  end
endmodule
