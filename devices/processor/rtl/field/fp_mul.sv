// Montgomery multiplier: a * b / R mod p, with R = 2^384 if wide_i and 2^256 if not. Takes a, b < p < R / 2.
// Takes a pair every cycle, answers MulLatency cycles later, never stalls.
//
// It starts with s = a_0 * b, and each step makes s = (s + q * p) / 2^bits + a_next * b, where q clears the low
// digit of s. Since q depends on s alone, a_next * b is computed beside it and costs no stage. Without the term
// a_next * b, s stays below 2p: (2p + (2^bits - 1) * (b + p)) / 2^bits < 2p.
module fp_mul import fp_pkg::*; (
  input  logic                clk_i, rst_ni,
  input  logic                wide_i,
  input  fp_t                 modulus_i,
  input  logic [TileBits-1:0] inverse_i,  // -1 / p mod 2^128
  input  logic                valid_i,
  input  fp_t                 a_i, b_i,
  output logic                valid_o,
  output fp_t                 product_o
);
  // Bit i says that stage i has operands.
  logic [MulLatency:1] valid_q;
  logic [MulLatency-1:0] enable;

  always_ff @(posedge clk_i) valid_q <= rst_ni ? enable : '0;
  assign enable  = {valid_q[MulLatency-1:1], valid_i};
  assign valid_o = valid_q[MulLatency];

  for (genvar i = 0; i < Digits; i++) begin : gen_step
    localparam int Bits = digit_bits(i), NextBits = digit_bits(i + 1);
    localparam int Start = step_start(i), Wait = quotient_stages(Bits);

    logic [Bits+384:0] sum;
    logic [Bits-1:0] quotient, low;
    logic [384:0] high;
    logic [NextBits+384:0] raised, next_sum;

    if (i == 0) begin : gen_input
      multiply_add #(.DigitBits(Bits)) u_product (
        .clk_i, .enable_i(enable[1:0]), .digit_i(a_i[Bits-1:0]), .operand_i(b_i), .addend_i('0), .sum_o(sum)
      );
    end else if (i < Digits - 1) begin : gen_input
      assign sum = gen_step[i-1].next_sum;
    end else begin : gen_input
      // A low digit of zero makes this step hand a narrow product on as it is.
      assign sum = wide_i ? gen_step[i-1].next_sum : gen_step[i-1].next_sum << Bits;
    end

    montgomery_quotient #(.Bits(Bits)) u_quotient (
      .clk_i, .enable_i(enable[Start+:Wait]), .low_i(sum[Bits-1:0]), .inverse_i(inverse_i[Bits-1:0]),
      .quotient_o(quotient)
    );
    delay #(.Width(385), .Cycles(Wait)) u_high (
      .clk_i, .enable_i(enable[Start+:Wait]), .data_i(sum[Bits+:385]), .data_o(high)
    );
    delay #(.Width(Bits), .Cycles(Wait + 1)) u_low (
      .clk_i, .enable_i(enable[Start+:Wait+1]), .data_i(sum[Bits-1:0]), .data_o(low)
    );

    if (i < Digits - 1) begin : gen_next
      localparam int Needed = Start + Wait - 1, Offset = digit_offset(i + 1);
      localparam int Before = i == 0 ? 0 : step_start(i - 1) + quotient_stages(digit_bits(i - 1)) - 1;
      logic [NextBits-1:0] digit;
      fp_t earlier_b, b;

      if (i == 0) begin : gen_operand
        assign earlier_b = b_i;
      end else begin : gen_operand
        assign earlier_b = gen_step[i-1].gen_next.b;
      end
      delay #(.Width(NextBits), .Cycles(Needed)) u_digit (
        .clk_i, .enable_i(enable[Needed-1:0]), .data_i(a_i[Offset+:NextBits]), .data_o(digit)
      );
      delay #(.Width(384), .Cycles(Needed - Before)) u_b (
        .clk_i, .enable_i(enable[Needed-1:Before]), .data_i(earlier_b), .data_o(b)
      );
      multiply_add #(.DigitBits(NextBits)) u_product (
        .clk_i, .enable_i(enable[Needed+:2]), .digit_i(digit), .operand_i(b),
        .addend_i((NextBits + 385)'(high)), .sum_o(raised)
      );
    end else begin : gen_last
      always_ff @(posedge clk_i) if (enable[Start+Wait]) raised <= high;
    end

    multiply_add #(.DigitBits(Bits), .SumBits(Bits + NextBits + 385), .Shift(Bits)) u_reduce (
      .clk_i, .enable_i(enable[Start+Wait+:2]), .digit_i(quotient), .operand_i(modulus_i),
      .addend_i({raised, low}), .sum_o(next_sum)
    );
  end

  always_ff @(posedge clk_i) begin
    if (enable[MulLatency-1]) begin
      automatic logic [384:0] less = gen_step[Digits-1].next_sum - 385'(modulus_i);
      product_o <= less[384] ? gen_step[Digits-1].next_sum[383:0] : less[383:0];
    end
  end
endmodule
