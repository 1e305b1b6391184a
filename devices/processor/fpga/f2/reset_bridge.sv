// Makes the wrapper's resets from the shell's. Each is synchronous to its clock, and is low when the FPGA is loaded.
module reset_bridge (
  input  logic shell_clk_i, processor_clk_i,
  input  logic rst_ni,
  output logic ddr_rst_no = 1'b0,
  output logic shell_rst_no = 1'b0,
  output logic processor_rst_no = 1'b0
);
  // Both ends of a clock_crossing must be in reset together, however short the shell's reset is. So the reset is
  // stretched to 1 microsecond, which is ten cycles of a clock as slow as 10 MHz.
  localparam int LogStretchCycles = 8;

  logic [LogStretchCycles:0] elapsed_q = '0;
  logic is_over;
  (* ASYNC_REG = "true" *) logic [1:0] synchroniser_q = '0;

  assign is_over = elapsed_q[LogStretchCycles];

  always_ff @(posedge shell_clk_i) begin
    if (!rst_ni) elapsed_q <= '0;
    else if (!is_over) elapsed_q <= elapsed_q + 1'b1;

    shell_rst_no <= rst_ni && is_over;
    // This one is not stretched, since the shell may begin to calibrate the DDR at once.
    ddr_rst_no   <= rst_ni;
  end

  always_ff @(posedge processor_clk_i) begin
    synchroniser_q   <= {synchroniser_q[0], shell_rst_no};
    processor_rst_no <= synchroniser_q[1];
  end
endmodule
