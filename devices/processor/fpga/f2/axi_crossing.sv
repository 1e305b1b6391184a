// Takes an AXI4 port from its manager's clock to its memory's, with a queue for each channel.
module axi_crossing import f2_pkg::*; (
  input  logic          manager_clk_i, manager_rst_ni,
  input  logic          memory_clk_i, memory_rst_ni,
  input  axi_request_t  manager_i,
  output axi_response_t manager_o,
  output axi_request_t  memory_o,
  input  axi_response_t memory_i
);
  clock_crossing #(.Width($bits(axi_address_t))) u_aw (
    .in_clk_i(manager_clk_i), .in_rst_ni(manager_rst_ni), .out_clk_i(memory_clk_i), .out_rst_ni(memory_rst_ni),
    .valid_i(manager_i.awvalid), .data_i(manager_i.aw), .ready_o(manager_o.awready),
    .valid_o(memory_o.awvalid), .data_o(memory_o.aw), .ready_i(memory_i.awready)
  );

  clock_crossing #(.Width($bits(axi_w_t))) u_w (
    .in_clk_i(manager_clk_i), .in_rst_ni(manager_rst_ni), .out_clk_i(memory_clk_i), .out_rst_ni(memory_rst_ni),
    .valid_i(manager_i.wvalid), .data_i(manager_i.w), .ready_o(manager_o.wready),
    .valid_o(memory_o.wvalid), .data_o(memory_o.w), .ready_i(memory_i.wready)
  );

  clock_crossing #(.Width($bits(axi_b_t))) u_b (
    .in_clk_i(memory_clk_i), .in_rst_ni(memory_rst_ni), .out_clk_i(manager_clk_i), .out_rst_ni(manager_rst_ni),
    .valid_i(memory_i.bvalid), .data_i(memory_i.b), .ready_o(memory_o.bready),
    .valid_o(manager_o.bvalid), .data_o(manager_o.b), .ready_i(manager_i.bready)
  );

  clock_crossing #(.Width($bits(axi_address_t))) u_ar (
    .in_clk_i(manager_clk_i), .in_rst_ni(manager_rst_ni), .out_clk_i(memory_clk_i), .out_rst_ni(memory_rst_ni),
    .valid_i(manager_i.arvalid), .data_i(manager_i.ar), .ready_o(manager_o.arready),
    .valid_o(memory_o.arvalid), .data_o(memory_o.ar), .ready_i(memory_i.arready)
  );

  clock_crossing #(.Width($bits(axi_r_t))) u_r (
    .in_clk_i(memory_clk_i), .in_rst_ni(memory_rst_ni), .out_clk_i(manager_clk_i), .out_rst_ni(manager_rst_ni),
    .valid_i(memory_i.rvalid), .data_i(memory_i.r), .ready_o(memory_o.rready),
    .valid_o(manager_o.rvalid), .data_o(manager_o.r), .ready_i(manager_i.rready)
  );
endmodule
