// Registers along a long wire that has no handshake. A value arrives Cycles cycles later.
module wire_registers #(
  parameter int Width = 1,
  parameter int Cycles = 4
) (
  input  logic             clk_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);
  // Vivado would otherwise pack the stages into one LUT, which covers no distance.
  (* shreg_extract = "no" *) logic [Cycles-1:0][Width-1:0] stages_q = '0;

  always_ff @(posedge clk_i) stages_q <= {stages_q[Cycles-2:0], data_i};

  assign data_o = stages_q[Cycles-1];
endmodule
