// The processor as the custom logic (CL) of an AWS F2 FPGA. docs/fpga.md says how to build it.
//
//   OCL (BAR 0) --- register_bridge --- processor --- axi_crossing --- burst_buffer --- memory_arbiter --- sh_ddr
//   PCIS (BAR 4) ---------------------------------------------------------------------------'
//
// AWS's kit supplies cl_ports.vh and sh_ddr, and fixes their names. tests/f2 has stand-ins for both.
`include "cl_id_defines.vh"

module cl_proverd import f2_pkg::*; (
  `include "cl_ports.vh"
);
  localparam logic [1:0] Incrementing = 2'b01;

  // The shell's main clock is fixed at 250 MHz, so the processor takes the shell's other clock, of 100 MHz.
  logic processor_clk;
  assign processor_clk = clk_hbm_ref;

  logic shell_rst_n, processor_rst_n, ddr_rst_n;

  reset_bridge u_resets (
    .shell_clk_i(clk_main_a0), .processor_clk_i(processor_clk), .rst_ni(rst_main_n),
    .ddr_rst_no(ddr_rst_n), .shell_rst_no(shell_rst_n), .processor_rst_no(processor_rst_n)
  );

  // The processor and its registers.
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;
  logic [7:0] offset;
  logic [31:0] wdata, rdata;
  logic [1:0] bresp, rresp;

  register_bridge u_registers (
    .shell_clk_i(clk_main_a0), .shell_rst_ni(shell_rst_n),
    .ocl_awvalid_i(ocl_cl_awvalid), .ocl_awaddr_i(ocl_cl_awaddr), .ocl_awready_o(cl_ocl_awready),
    .ocl_wvalid_i(ocl_cl_wvalid), .ocl_wdata_i(ocl_cl_wdata), .ocl_wstrb_i(ocl_cl_wstrb), .ocl_wready_o(cl_ocl_wready),
    .ocl_bvalid_o(cl_ocl_bvalid), .ocl_bresp_o(cl_ocl_bresp), .ocl_bready_i(ocl_cl_bready),
    .ocl_arvalid_i(ocl_cl_arvalid), .ocl_araddr_i(ocl_cl_araddr), .ocl_arready_o(cl_ocl_arready),
    .ocl_rvalid_o(cl_ocl_rvalid), .ocl_rdata_o(cl_ocl_rdata), .ocl_rresp_o(cl_ocl_rresp), .ocl_rready_i(ocl_cl_rready),

    .processor_clk_i(processor_clk), .processor_rst_ni(processor_rst_n), .offset_o(offset),
    .awvalid_o(awvalid), .awready_i(awready),
    .wvalid_o(wvalid), .wdata_o(wdata), .wready_i(wready),
    .bvalid_i(bvalid), .bresp_i(bresp), .bready_o(bready),
    .arvalid_o(arvalid), .arready_i(arready),
    .rvalid_i(rvalid), .rdata_i(rdata), .rresp_i(rresp), .rready_o(rready)
  );

  axi_request_t from_processor;
  axi_response_t to_processor;
  logic unused_interrupt;  // the driver polls
  logic [1:0] unused_awburst, unused_arburst;

  assign from_processor.aw.id = '0;
  assign from_processor.ar.id = '0;

  processor u_processor (
    .clk_i(processor_clk), .rst_ni(processor_rst_n), .interrupt_o(unused_interrupt),

    .host_awvalid_i(awvalid), .host_awaddr_i(offset), .host_awready_o(awready),
    .host_wvalid_i(wvalid), .host_wdata_i(wdata), .host_wready_o(wready),
    .host_bvalid_o(bvalid), .host_bresp_o(bresp), .host_bready_i(bready),
    .host_arvalid_i(arvalid), .host_araddr_i(offset), .host_arready_o(arready),
    .host_rvalid_o(rvalid), .host_rdata_o(rdata), .host_rresp_o(rresp), .host_rready_i(rready),

    .mem_awvalid_o(from_processor.awvalid), .mem_awready_i(to_processor.awready),
    .mem_awaddr_o(from_processor.aw.addr), .mem_awlen_o(from_processor.aw.len),
    .mem_awsize_o(from_processor.aw.size), .mem_awburst_o(unused_awburst),
    .mem_wvalid_o(from_processor.wvalid), .mem_wready_i(to_processor.wready),
    .mem_wdata_o(from_processor.w.data), .mem_wstrb_o(from_processor.w.strb), .mem_wlast_o(from_processor.w.last),
    .mem_bvalid_i(to_processor.bvalid), .mem_bready_o(from_processor.bready), .mem_bresp_i(to_processor.b.resp),
    .mem_arvalid_o(from_processor.arvalid), .mem_arready_i(to_processor.arready),
    .mem_araddr_o(from_processor.ar.addr), .mem_arlen_o(from_processor.ar.len),
    .mem_arsize_o(from_processor.ar.size), .mem_arburst_o(unused_arburst),
    .mem_rvalid_i(to_processor.rvalid), .mem_rready_o(from_processor.rready),
    .mem_rdata_i(to_processor.r.data), .mem_rresp_i(to_processor.r.resp), .mem_rlast_i(to_processor.r.last)
  );

  // The processor's way to the memory.
  axi_request_t from_crossing, from_buffer;
  axi_response_t to_crossing, to_buffer;

  axi_crossing u_crossing (
    .manager_clk_i(processor_clk), .manager_rst_ni(processor_rst_n),
    .memory_clk_i(clk_main_a0), .memory_rst_ni(shell_rst_n),
    .manager_i(from_processor), .manager_o(to_processor), .memory_o(from_crossing), .memory_i(to_crossing)
  );

  burst_buffer u_buffer (
    .clk_i(clk_main_a0), .rst_ni(shell_rst_n),
    .manager_i(from_crossing), .manager_o(to_crossing), .memory_o(from_buffer), .memory_i(to_buffer)
  );

  // The host's way to the memory. The shell's bursts all increment, and its signals for their kind mean nothing.
  axi_request_t from_host;
  axi_response_t to_host;

  assign from_host = '{
    awvalid: sh_cl_dma_pcis_awvalid,
    aw: '{id: sh_cl_dma_pcis_awid, addr: sh_cl_dma_pcis_awaddr, len: sh_cl_dma_pcis_awlen, size: sh_cl_dma_pcis_awsize},
    wvalid: sh_cl_dma_pcis_wvalid,
    w: '{data: sh_cl_dma_pcis_wdata, strb: sh_cl_dma_pcis_wstrb, last: sh_cl_dma_pcis_wlast},
    bready: sh_cl_dma_pcis_bready,
    arvalid: sh_cl_dma_pcis_arvalid,
    ar: '{id: sh_cl_dma_pcis_arid, addr: sh_cl_dma_pcis_araddr, len: sh_cl_dma_pcis_arlen, size: sh_cl_dma_pcis_arsize},
    rready: sh_cl_dma_pcis_rready
  };

  assign cl_sh_dma_pcis_awready = to_host.awready;
  assign cl_sh_dma_pcis_wready  = to_host.wready;
  assign cl_sh_dma_pcis_bvalid  = to_host.bvalid;
  assign cl_sh_dma_pcis_bid     = to_host.b.id;
  assign cl_sh_dma_pcis_bresp   = to_host.b.resp;
  assign cl_sh_dma_pcis_arready = to_host.arready;
  assign cl_sh_dma_pcis_rvalid  = to_host.rvalid;
  assign cl_sh_dma_pcis_rid     = to_host.r.id;
  assign cl_sh_dma_pcis_rdata   = to_host.r.data;
  assign cl_sh_dma_pcis_rresp   = to_host.r.resp;
  assign cl_sh_dma_pcis_rlast   = to_host.r.last;

  // The memory.
  axi_request_t to_ddr;
  axi_response_t from_ddr;
  logic ddr_is_ready, calibrated;

  wire_registers u_calibrated (.clk_i(clk_main_a0), .data_i(ddr_is_ready), .data_o(calibrated));

  memory_arbiter u_arbiter (
    .clk_i(clk_main_a0), .rst_ni(shell_rst_n), .calibrated_i(calibrated),
    .host_i(from_host), .host_o(to_host), .processor_i(from_buffer), .processor_o(to_buffer),
    .ddr_o(to_ddr), .ddr_i(from_ddr)
  );

  // The shell calibrates the DDR through this bus.
  logic stat_write, stat_read, stat_ack;
  logic [7:0] stat_address, stat_interrupts;
  logic [31:0] stat_wdata, stat_rdata;

  wire_registers #(.Width(1 + 1 + 8 + 32)) u_stat_requests (
    .clk_i(clk_main_a0),
    .data_i({sh_cl_ddr_stat_wr, sh_cl_ddr_stat_rd, sh_cl_ddr_stat_addr, sh_cl_ddr_stat_wdata}),
    .data_o({stat_write, stat_read, stat_address, stat_wdata})
  );
  wire_registers #(.Width(1 + 8 + 32)) u_stat_answers (
    .clk_i(clk_main_a0),
    .data_i({stat_ack, stat_interrupts, stat_rdata}),
    .data_o({cl_sh_ddr_stat_ack, cl_sh_ddr_stat_int, cl_sh_ddr_stat_rdata})
  );

  // AWS's timing constraints find this instance by its name.
  sh_ddr #(.DDR_PRESENT(1)) SH_DDR (
    .clk(clk_main_a0), .rst_n(ddr_rst_n), .stat_clk(clk_main_a0), .stat_rst_n(ddr_rst_n),
    .sh_cl_ddr_is_ready(ddr_is_ready),

    .CLK_DIMM_DP, .CLK_DIMM_DN, .M_CLK_DP, .M_CLK_DN, .M_CKE, .M_CS_N, .M_ODT, .M_ACT_N, .M_MA, .M_BA, .M_BG, .M_PAR,
    .M_DQ, .M_ECC, .M_DQS_DP, .M_DQS_DN, .cl_RST_DIMM_N(RST_DIMM_N),

    .cl_sh_ddr_axi_awvalid(to_ddr.awvalid), .cl_sh_ddr_axi_awready(from_ddr.awready),
    .cl_sh_ddr_axi_awid(to_ddr.aw.id), .cl_sh_ddr_axi_awaddr(to_ddr.aw.addr), .cl_sh_ddr_axi_awlen(to_ddr.aw.len),
    .cl_sh_ddr_axi_awsize(to_ddr.aw.size), .cl_sh_ddr_axi_awburst(Incrementing), .cl_sh_ddr_axi_awuser(1'b0),
    .cl_sh_ddr_axi_wvalid(to_ddr.wvalid), .cl_sh_ddr_axi_wready(from_ddr.wready),
    .cl_sh_ddr_axi_wdata(to_ddr.w.data), .cl_sh_ddr_axi_wstrb(to_ddr.w.strb), .cl_sh_ddr_axi_wlast(to_ddr.w.last),
    .cl_sh_ddr_axi_bvalid(from_ddr.bvalid), .cl_sh_ddr_axi_bready(to_ddr.bready),
    .cl_sh_ddr_axi_bid(from_ddr.b.id), .cl_sh_ddr_axi_bresp(from_ddr.b.resp),
    .cl_sh_ddr_axi_arvalid(to_ddr.arvalid), .cl_sh_ddr_axi_arready(from_ddr.arready),
    .cl_sh_ddr_axi_arid(to_ddr.ar.id), .cl_sh_ddr_axi_araddr(to_ddr.ar.addr), .cl_sh_ddr_axi_arlen(to_ddr.ar.len),
    .cl_sh_ddr_axi_arsize(to_ddr.ar.size), .cl_sh_ddr_axi_arburst(Incrementing), .cl_sh_ddr_axi_aruser(1'b0),
    .cl_sh_ddr_axi_rvalid(from_ddr.rvalid), .cl_sh_ddr_axi_rready(to_ddr.rready),
    .cl_sh_ddr_axi_rid(from_ddr.r.id), .cl_sh_ddr_axi_rdata(from_ddr.r.data),
    .cl_sh_ddr_axi_rresp(from_ddr.r.resp), .cl_sh_ddr_axi_rlast(from_ddr.r.last),

    .sh_ddr_stat_bus_wr(stat_write), .sh_ddr_stat_bus_rd(stat_read), .sh_ddr_stat_bus_ack(stat_ack),
    .sh_ddr_stat_bus_addr(stat_address), .sh_ddr_stat_bus_wdata(stat_wdata), .sh_ddr_stat_bus_rdata(stat_rdata),
    .ddr_sh_stat_int(stat_interrupts)
  );

  assign cl_sh_id0 = `CL_SH_ID0;
  assign cl_sh_id1 = `CL_SH_ID1;

  // A function-level reset is done at once, and resets nothing.
  assign cl_sh_flr_done = 1'b1;

  // The other interfaces stay idle: status, interrupts, JTAG, PCIM, SDA, the HBM's monitors and the card-to-card links.
  assign {cl_sh_status0, cl_sh_status1, cl_sh_status2, cl_sh_status_vled, cl_sh_apppf_irq_req, tdo} = '0;
  assign {cl_sh_dma_wr_full, cl_sh_dma_rd_full, cl_sh_dma_pcis_ruser} = '0;
  assign {
    cl_sh_pcim_awvalid, cl_sh_pcim_awid, cl_sh_pcim_awaddr, cl_sh_pcim_awlen, cl_sh_pcim_awsize, cl_sh_pcim_awburst,
    cl_sh_pcim_awcache, cl_sh_pcim_awlock, cl_sh_pcim_awprot, cl_sh_pcim_awqos, cl_sh_pcim_awuser,
    cl_sh_pcim_wvalid, cl_sh_pcim_wid, cl_sh_pcim_wdata, cl_sh_pcim_wstrb, cl_sh_pcim_wlast, cl_sh_pcim_wuser,
    cl_sh_pcim_arvalid, cl_sh_pcim_arid, cl_sh_pcim_araddr, cl_sh_pcim_arlen, cl_sh_pcim_arsize, cl_sh_pcim_arburst,
    cl_sh_pcim_arcache, cl_sh_pcim_arlock, cl_sh_pcim_arprot, cl_sh_pcim_arqos, cl_sh_pcim_aruser,
    cl_sh_pcim_bready, cl_sh_pcim_rready
  } = '0;
  assign {
    cl_sda_awready, cl_sda_wready, cl_sda_bvalid, cl_sda_bresp,
    cl_sda_arready, cl_sda_rvalid, cl_sda_rdata, cl_sda_rresp
  } = '0;
  assign {
    hbm_apb_psel_0, hbm_apb_penable_0, hbm_apb_pwrite_0, hbm_apb_paddr_0, hbm_apb_pprot_0,
    hbm_apb_pwdata_0, hbm_apb_pstrb_0, hbm_apb_pready_0, hbm_apb_prdata_0, hbm_apb_pslverr_0,
    hbm_apb_psel_1, hbm_apb_penable_1, hbm_apb_pwrite_1, hbm_apb_paddr_1, hbm_apb_pprot_1,
    hbm_apb_pwdata_1, hbm_apb_pstrb_1, hbm_apb_pready_1, hbm_apb_prdata_1, hbm_apb_pslverr_1
  } = '0;
  assign {PCIE_EP_TXP, PCIE_EP_TXN, PCIE_RP_TXP, PCIE_RP_TXN, PCIE_RP_PERSTN} = '0;

  logic unused_ids;
  assign unused_ids = ^{to_processor.b.id, to_processor.r.id};
endmodule
