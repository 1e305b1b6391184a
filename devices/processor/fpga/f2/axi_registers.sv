// A skid buffer on each channel of an AXI4 port, so that no path runs from one side to the other.
module axi_registers import f2_pkg::*; (
  input  logic          clk_i, rst_ni,
  input  axi_request_t  manager_i,
  output axi_response_t manager_o,
  output axi_request_t  memory_o,
  input  axi_response_t memory_i
);
  skid_buffer #(.Width($bits(axi_address_t))) u_aw (
    .clk_i, .rst_ni,
    .valid_i(manager_i.awvalid), .data_i(manager_i.aw), .ready_o(manager_o.awready),
    .valid_o(memory_o.awvalid), .data_o(memory_o.aw), .ready_i(memory_i.awready)
  );

  skid_buffer #(.Width($bits(axi_w_t))) u_w (
    .clk_i, .rst_ni,
    .valid_i(manager_i.wvalid), .data_i(manager_i.w), .ready_o(manager_o.wready),
    .valid_o(memory_o.wvalid), .data_o(memory_o.w), .ready_i(memory_i.wready)
  );

  skid_buffer #(.Width($bits(axi_b_t))) u_b (
    .clk_i, .rst_ni,
    .valid_i(memory_i.bvalid), .data_i(memory_i.b), .ready_o(memory_o.bready),
    .valid_o(manager_o.bvalid), .data_o(manager_o.b), .ready_i(manager_i.bready)
  );

  skid_buffer #(.Width($bits(axi_address_t))) u_ar (
    .clk_i, .rst_ni,
    .valid_i(manager_i.arvalid), .data_i(manager_i.ar), .ready_o(manager_o.arready),
    .valid_o(memory_o.arvalid), .data_o(memory_o.ar), .ready_i(memory_i.arready)
  );

  skid_buffer #(.Width($bits(axi_r_t))) u_r (
    .clk_i, .rst_ni,
    .valid_i(memory_i.rvalid), .data_i(memory_i.r), .ready_o(memory_o.rready),
    .valid_o(manager_o.rvalid), .data_o(manager_o.r), .ready_i(manager_i.rready)
  );
endmodule
