// dividend / divisor mod p, as plain integers, and 0 for a divisor of 0. It takes one pair at a time, and answers
// DividerLatency cycles later whatever their values.
//
// It is the binary Euclidean algorithm, which is five times as fast here as Fermat's power and needs no PE.
// Throughout, a = u * divisor / dividend and b = v * divisor / dividend, mod p, and b is odd. Each round takes a bit
// from a or b, so after 768 of them a is 0 and b is 1. A round has four cycles: two to subtract, one to
// choose, and one to halve u.
module fp_divider import fp_pkg::*, isa_pkg::*; (
  input  logic clk_i, rst_ni,
  input  fp_t  modulus_i,
  input  logic valid_i,
  input  fp_t  dividend_i, divisor_i,
  output logic valid_o,
  output fp_t  quotient_o
);
  localparam int Bits = $bits(fp_t), Steps = 4 * 2 * Bits;

  if (DividerLatency != Steps + 1) begin : gen_check
    $error("the compiler schedules for another latency");
  end

  logic [$clog2(Steps)-1:0] steps_q;
  logic [3:0] phase_q;
  fp_t a_q, b_q, u, v_q, a_less_b, b_less_a, u_less_v, v_less_u, chosen_q, padding_q, twice_u;

  assign quotient_o = v_q;

  wide_adder #(.Bits(Bits), .Subtracts(1'b1)) u_a_less_b (
    .clk_i, .enable_i(phase_q[0]), .split_i(1'b0), .a_i(a_q), .b_i(b_q), .sum_o(a_less_b)
  );
  wide_adder #(.Bits(Bits), .Subtracts(1'b1)) u_b_less_a (
    .clk_i, .enable_i(phase_q[0]), .split_i(1'b0), .a_i(b_q), .b_i(a_q), .sum_o(b_less_a)
  );
  mod_adder #(.Bits(Bits), .Subtracts(1'b1)) u_u_less_v (
    .clk_i, .split_i(1'b0), .enable_i(phase_q[1:0]), .modulus_i, .a_i(u), .b_i(v_q), .result_o(u_less_v)
  );
  mod_adder #(.Bits(Bits), .Subtracts(1'b1)) u_v_less_u (
    .clk_i, .split_i(1'b0), .enable_i(phase_q[1:0]), .modulus_i, .a_i(v_q), .b_i(u), .result_o(v_less_u)
  );
  // Adding p makes an odd u even.
  wide_adder #(.Bits(Bits)) u_even (
    .clk_i, .enable_i(phase_q[3]), .split_i(1'b0), .a_i(chosen_q), .b_i(padding_q), .sum_o(twice_u)
  );
  assign u = twice_u >> 1;

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && steps_q == 1;
    steps_q <= !rst_ni ? '0 : valid_i ? $bits(steps_q)'(Steps) : steps_q - $bits(steps_q)'(steps_q != '0);
    phase_q <= !rst_ni ? '0 : valid_i ? 4'b1000 : steps_q > 1 ? {phase_q[2:0], phase_q[3]} : '0;

    if (valid_i) begin
      // It starts with a round's last cycle, which halves the sum of these two.
      {a_q, b_q, v_q}       <= {divisor_i, modulus_i, fp_t'(0)};
      {chosen_q, padding_q} <= {2{dividend_i}};
    end else if (phase_q[2]) begin
      automatic logic swaps = a_q[0] && a_less_b[Bits-1];
      automatic fp_t chosen = swaps ? v_less_u : a_q[0] ? u_less_v : u;

      a_q       <= (swaps ? b_less_a : a_q[0] ? a_less_b : a_q) >> 1;
      chosen_q  <= chosen;
      padding_q <= chosen[0] ? modulus_i : '0;
      if (swaps) {b_q, v_q} <= {a_q, u};
    end
  end
endmodule
