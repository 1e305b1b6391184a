// dividend / divisor mod p, as plain integers, and 0 for a divisor of 0. It takes one pair at a time, and answers
// DividerLatency cycles later whatever their values.
//
// It is the binary Euclidean algorithm, which is five times as fast here as Fermat's power and needs no PE.
// Throughout, a = u * divisor / dividend and b = v * divisor / dividend, mod p, and b is odd. Each round takes a bit
// from a or b, so after 768 of them a is 0 and b is 1. A round is a cycle to subtract and one to halve.
module fp_divider import fp_pkg::*, isa_pkg::*; (
  input  logic clk_i, rst_ni,
  input  fp_t  modulus_i,
  input  logic valid_i,
  input  fp_t  dividend_i, divisor_i,
  output logic valid_o,
  output fp_t  quotient_o
);
  if (DividerLatency != 4 * $bits(fp_t) + 1) begin : gen_check
    $error("the compiler schedules for another latency");
  end

  fp_t a_q, b_q, u_q, v_q;
  logic [10:0] steps_q;

  assign quotient_o = v_q;

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && steps_q == 11'd1;
    steps_q <= !rst_ni ? '0 : valid_i ? 11'(DividerLatency - 1) : steps_q - 11'(steps_q != '0);

    if (valid_i) begin
      {a_q, b_q, u_q, v_q} <= {divisor_i, modulus_i, dividend_i, fp_t'(0)};
    end else if (steps_q[0]) begin
      a_q <= a_q >> 1;
      u_q <= (u_q + (u_q[0] ? modulus_i : '0)) >> 1;
    end else if (steps_q != '0 && a_q[0]) begin
      if (a_q < b_q) {a_q, b_q, u_q, v_q} <= {b_q - a_q, a_q, fp_sub(v_q, u_q, modulus_i), u_q};
      else {a_q, u_q} <= {a_q - b_q, fp_sub(u_q, v_q, modulus_i)};
    end
  end
endmodule
