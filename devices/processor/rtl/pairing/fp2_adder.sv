// Every operation but multiplying and dividing. Answers in the next cycle.
module fp2_adder import fp_pkg::*, isa_pkg::*, pairing_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  fp_t        modulus_i,
  input  logic       valid_i,
  input  operation_e operation_i,
  input  fp2_t       a_i, b_i,
  output logic       valid_o,
  output fp2_t       result_o
);
  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && valid_i;
    if (valid_i) begin
      automatic fp2_t plus = '0, minus = '0;

      unique case (operation_i)
        OperationSubtract:  {plus, minus} = {a_i, b_i};
        OperationNegate:    minus = a_i;
        OperationConjugate: {plus.re, minus.im} = {a_i.re, a_i.im};
        OperationRotate:    {plus.im, minus.re} = {a_i.re, a_i.im};
        default:            plus = a_i;
      endcase
      if (operation_i == OperationAdd) begin
        result_o <= '{re: fp_add(a_i.re, b_i.re, modulus_i), im: fp_add(a_i.im, b_i.im, modulus_i)};
      end else begin
        result_o <= '{re: fp_sub(plus.re, minus.re, modulus_i), im: fp_sub(plus.im, minus.im, modulus_i)};
      end
    end
  end
endmodule
