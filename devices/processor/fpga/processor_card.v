// The processor with the port names from which Vivado's IP integrator infers its buses. That needs plain Verilog.
module processor_card #(
  parameter integer Cores = 1
) (
  (* X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF s_axi:m_axi, ASSOCIATED_RESET aresetn" *)
  input  wire         aclk,
  input  wire         aresetn,

  // XDMA's user interrupt, on its own clock.
  (* X_INTERFACE_IGNORE = "true" *)
  input  wire         irq_clock,
  input  wire         irq_ack,
  output reg          irq_req = 1'b0,

  input  wire         s_axi_awvalid, s_axi_wvalid, s_axi_bready, s_axi_arvalid, s_axi_rready,
  input  wire [7:0]   s_axi_awaddr, s_axi_araddr,
  input  wire [31:0]  s_axi_wdata,
  output wire         s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid,
  output wire [1:0]   s_axi_bresp, s_axi_rresp,
  output wire [31:0]  s_axi_rdata,

  (* X_INTERFACE_PARAMETER = "XIL_INTERFACENAME m_axi, NUM_READ_OUTSTANDING 32, NUM_WRITE_OUTSTANDING 32" *)
  output wire         m_axi_arvalid,
  output wire         m_axi_rready, m_axi_awvalid, m_axi_wvalid, m_axi_wlast, m_axi_bready,
  output wire [63:0]  m_axi_araddr, m_axi_awaddr, m_axi_wstrb,
  output wire [7:0]   m_axi_arlen, m_axi_awlen,
  output wire [2:0]   m_axi_arsize, m_axi_awsize,
  output wire [1:0]   m_axi_arburst, m_axi_awburst,
  output wire [511:0] m_axi_wdata,
  input  wire         m_axi_arready, m_axi_rvalid, m_axi_rlast, m_axi_awready, m_axi_wready, m_axi_bvalid,
  input  wire [1:0]   m_axi_rresp, m_axi_bresp,
  input  wire [511:0] m_axi_rdata
);
  wire ended;

  processor #(.Cores(Cores)) u_processor (
    .clk_i(aclk), .rst_ni(aresetn), .interrupt_o(ended),
    .host_awvalid_i(s_axi_awvalid), .host_awaddr_i(s_axi_awaddr), .host_awready_o(s_axi_awready),
    .host_wvalid_i(s_axi_wvalid), .host_wdata_i(s_axi_wdata), .host_wready_o(s_axi_wready),
    .host_bvalid_o(s_axi_bvalid), .host_bresp_o(s_axi_bresp), .host_bready_i(s_axi_bready),
    .host_arvalid_i(s_axi_arvalid), .host_araddr_i(s_axi_araddr), .host_arready_o(s_axi_arready),
    .host_rvalid_o(s_axi_rvalid), .host_rdata_o(s_axi_rdata), .host_rresp_o(s_axi_rresp), .host_rready_i(s_axi_rready),
    .mem_awvalid_o(m_axi_awvalid), .mem_awaddr_o(m_axi_awaddr), .mem_awlen_o(m_axi_awlen),
    .mem_awsize_o(m_axi_awsize), .mem_awburst_o(m_axi_awburst), .mem_awready_i(m_axi_awready),
    .mem_wvalid_o(m_axi_wvalid), .mem_wdata_o(m_axi_wdata), .mem_wstrb_o(m_axi_wstrb), .mem_wlast_o(m_axi_wlast),
    .mem_wready_i(m_axi_wready), .mem_bvalid_i(m_axi_bvalid), .mem_bresp_i(m_axi_bresp), .mem_bready_o(m_axi_bready),
    .mem_arvalid_o(m_axi_arvalid), .mem_araddr_o(m_axi_araddr), .mem_arlen_o(m_axi_arlen),
    .mem_arsize_o(m_axi_arsize), .mem_arburst_o(m_axi_arburst), .mem_arready_i(m_axi_arready),
    .mem_rvalid_i(m_axi_rvalid), .mem_rdata_i(m_axi_rdata), .mem_rresp_i(m_axi_rresp), .mem_rlast_i(m_axi_rlast),
    .mem_rready_o(m_axi_rready)
  );

  // XDMA wants a request held until it has acknowledged it and the host has cleared its cause.
  (* ASYNC_REG = "true" *) reg [1:0] ended_q = 2'b00;
  reg acknowledged_q = 1'b0;

  always @(posedge irq_clock) begin
    ended_q        <= {ended_q[0], ended};
    acknowledged_q <= irq_req && (acknowledged_q || irq_ack);
    irq_req        <= ended_q[1] || (irq_req && !acknowledged_q);
  end
endmodule
