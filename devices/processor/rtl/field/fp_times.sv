// A small constant times the element in each lane, by doubling and adding. Answers Bits cycles later, never stalls.
module fp_times import fp_pkg::*, lanes_pkg::*; #(
  parameter int Bits = 4
) (
  input  logic            clk_i, rst_ni,
  input  modulus_t        modulus_i,
  input  logic [Bits-1:0] factor_i,
  input  logic            valid_i,
  input  lanes_t          value_i,
  output logic            valid_o,
  output lanes_t          product_o
);
  logic [Bits:1] valid_q;

  always_ff @(posedge clk_i) valid_q <= rst_ni ? {valid_q[Bits-1:1], valid_i} : '0;

  for (genvar i = 0; i < Bits; i++) begin : gen_bit
    lanes_t sum_q;
    if (i == 0) begin : gen_sum
      always_ff @(posedge clk_i) if (valid_i) sum_q <= factor_i[0] ? value_i : '0;
    end else begin : gen_sum
      lanes_t power_q;
      if (i == 1) begin : gen_power
        always_ff @(posedge clk_i) if (valid_i) power_q <= lanes_add(value_i, value_i, modulus_i);
      end else begin : gen_power
        always_ff @(posedge clk_i) begin
          if (valid_q[i-1]) begin
            power_q <= lanes_add(gen_bit[i-1].gen_sum.power_q, gen_bit[i-1].gen_sum.power_q, modulus_i);
          end
        end
      end
      always_ff @(posedge clk_i) begin
        if (valid_q[i]) sum_q <= lanes_add(gen_bit[i-1].sum_q, factor_i[i] ? power_q : '0, modulus_i);
      end
    end
  end

  assign valid_o   = valid_q[Bits];
  assign product_o = gen_bit[Bits-1].sum_q;
endmodule
