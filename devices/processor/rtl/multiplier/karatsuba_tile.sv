// The product of two digits, or of two sums of digits, from three products of their halves: 33 DSP blocks rather than
// 40. Answers ArrayLatency + 2 cycles later. A column may be negative, and is then in two's complement.
module karatsuba_tile import fp_pkg::*, multiplier_pkg::*; (
  input  logic                    clk_i,
  input  logic [ArrayLatency+1:0] enable_i,
  input  halves_t                 x_i, y_i,
  output tile_t                   columns_o
);
  localparam int Low = 0, High = 1, Both = 2;
  localparam int HalfColumns = DigitWords / 2;
  typedef logic [HalfBits+1:0] operand_t;

  for (genvar i = Low; i <= Both; i++) begin : gen_part
    operand_t x_q, y_q;
    padded_column_t [DigitWords:0] columns;

    always_ff @(posedge clk_i) begin
      if (enable_i[0]) begin
        x_q <= i == Both ? operand_t'(x_i[Low]) + operand_t'(x_i[High]) : operand_t'(x_i[i%2]);
        y_q <= i == Both ? operand_t'(y_i[Low]) + operand_t'(y_i[High]) : operand_t'(y_i[i%2]);
      end
    end

    limb_array #(.Bits($bits(operand_t))) u_array (
      .clk_i, .enable_i(enable_i[ArrayLatency:1]), .x_i(x_q), .y_i(y_q), .columns_o(columns)
    );
  end

  always_ff @(posedge clk_i) begin
    if (enable_i[ArrayLatency+1]) begin
      for (int c = 0; c < TileColumns; c++) begin
        automatic column_t column = '0;

        for (int i = 0; i <= DigitWords; i++) begin
          automatic column_t low = column_t'(gen_part[Low].columns[i]);
          automatic column_t high = column_t'(gen_part[High].columns[i]);
          automatic column_t both = column_t'(gen_part[Both].columns[i]);

          if (c == i) column += low;
          if (c == i + HalfColumns) column += both - low - high;
          if (c == i + DigitWords) column += high;
          // The top column also takes the two bits above it.
          if (c == TileColumns - 1 && i == DigitWords) column += high << WordBits;
        end
        columns_o[c] <= padded_column_t'(column);
      end
    end
  end
endmodule
