// Registers in a row. Each loads only when its bit of enable_i says that a value is passing.
module delay #(
  parameter int Width = 1,
  parameter int Cycles = 1
) (
  input  logic              clk_i,
  input  logic [Cycles-1:0] enable_i,
  input  logic [Width-1:0]  data_i,
  output logic [Width-1:0]  data_o
);
  for (genvar i = 0; i < Cycles; i++) begin : gen_stage
    logic [Width-1:0] data_q;
    if (i == 0) begin : gen_first
      always_ff @(posedge clk_i) if (enable_i[i]) data_q <= data_i;
    end else begin : gen_next
      always_ff @(posedge clk_i) if (enable_i[i]) data_q <= gen_stage[i-1].data_q;
    end
  end

  assign data_o = gen_stage[Cycles-1].data_q;
endmodule
