// A stand-in for the file of this name in AWS's kit: the ports that F2's shell gives the custom logic.

  // Inputs that the wrapper must use. The linter checks that it does.
  input  logic         clk_main_a0, clk_hbm_ref, rst_main_n,

  input  logic         ocl_cl_awvalid, ocl_cl_wvalid, ocl_cl_bready, ocl_cl_arvalid, ocl_cl_rready,
  input  logic [31:0]  ocl_cl_awaddr, ocl_cl_araddr, ocl_cl_wdata,
  input  logic [3:0]   ocl_cl_wstrb,

  input  logic         sh_cl_dma_pcis_awvalid, sh_cl_dma_pcis_wvalid, sh_cl_dma_pcis_wlast, sh_cl_dma_pcis_bready,
  input  logic         sh_cl_dma_pcis_arvalid, sh_cl_dma_pcis_rready,
  input  logic [15:0]  sh_cl_dma_pcis_awid, sh_cl_dma_pcis_arid,
  input  logic [63:0]  sh_cl_dma_pcis_awaddr, sh_cl_dma_pcis_araddr, sh_cl_dma_pcis_wstrb,
  input  logic [7:0]   sh_cl_dma_pcis_awlen, sh_cl_dma_pcis_arlen,
  input  logic [2:0]   sh_cl_dma_pcis_awsize, sh_cl_dma_pcis_arsize,
  input  logic [511:0] sh_cl_dma_pcis_wdata,

  input  logic         sh_cl_ddr_stat_wr, sh_cl_ddr_stat_rd,
  input  logic [7:0]   sh_cl_ddr_stat_addr,
  input  logic [31:0]  sh_cl_ddr_stat_wdata,

  // Inputs that it may ignore.
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic         sh_cl_flr_assert,
  input  logic [31:0]  sh_cl_ctl0, sh_cl_ctl1, sh_cl_ctl2,
  input  logic [15:0]  sh_cl_status_vdip, sh_cl_apppf_irq_ack,
  input  logic [1:0]   sh_cl_pwr_state, cfg_max_payload,
  input  logic [2:0]   cfg_max_read_req, sh_cl_ddr_stat_user,
  input  logic [63:0]  sh_cl_glcount0, sh_cl_glcount1,
  input  logic [54:0]  ocl_cl_awuser, ocl_cl_aruser,

  input  logic         sh_cl_dma_pcis_awlock, sh_cl_dma_pcis_arlock,
  input  logic [1:0]   sh_cl_dma_pcis_awburst, sh_cl_dma_pcis_arburst,
  input  logic [2:0]   sh_cl_dma_pcis_awprot, sh_cl_dma_pcis_arprot,
  input  logic [3:0]   sh_cl_dma_pcis_awcache, sh_cl_dma_pcis_arcache, sh_cl_dma_pcis_awqos, sh_cl_dma_pcis_arqos,
  input  logic [54:0]  sh_cl_dma_pcis_awuser, sh_cl_dma_pcis_aruser,
  input  logic [15:0]  sh_cl_dma_pcis_wid,
  input  logic [63:0]  sh_cl_dma_pcis_wuser,

  input  logic         sh_cl_pcim_awready, sh_cl_pcim_wready, sh_cl_pcim_bvalid,
  input  logic         sh_cl_pcim_arready, sh_cl_pcim_rvalid, sh_cl_pcim_rlast,
  input  logic [15:0]  sh_cl_pcim_bid, sh_cl_pcim_rid,
  input  logic [1:0]   sh_cl_pcim_bresp, sh_cl_pcim_rresp,
  input  logic [511:0] sh_cl_pcim_rdata,
  input  logic [63:0]  sh_cl_pcim_ruser,

  input  logic         sda_cl_awvalid, sda_cl_wvalid, sda_cl_bready, sda_cl_arvalid, sda_cl_rready,
  input  logic [31:0]  sda_cl_awaddr, sda_cl_araddr, sda_cl_wdata,
  input  logic [3:0]   sda_cl_wstrb,

  input  logic         tck, tms, tdi, drck, sel, shift, update, capture, runtest, reset, bscanid_en,
  input  logic         hbm_apb_preset_n_0, hbm_apb_preset_n_1,
  input  logic         PCIE_EP_PERSTN, PCIE_EP_REF_CLK_P, PCIE_EP_REF_CLK_N, PCIE_RP_REF_CLK_P, PCIE_RP_REF_CLK_N,
  input  logic [7:0]   PCIE_EP_RXP, PCIE_EP_RXN, PCIE_RP_RXP, PCIE_RP_RXN,
  /* verilator lint_on UNUSEDSIGNAL */

  // Outputs. The linter checks that each is driven.
  output logic         cl_sh_flr_done, cl_sh_dma_wr_full, cl_sh_dma_rd_full, tdo,
  output logic [31:0]  cl_sh_id0, cl_sh_id1, cl_sh_status0, cl_sh_status1, cl_sh_status2,
  output logic [15:0]  cl_sh_status_vled, cl_sh_apppf_irq_req,

  output logic         cl_ocl_awready, cl_ocl_wready, cl_ocl_bvalid, cl_ocl_arready, cl_ocl_rvalid,
  output logic [1:0]   cl_ocl_bresp, cl_ocl_rresp,
  output logic [31:0]  cl_ocl_rdata,

  output logic         cl_sh_dma_pcis_awready, cl_sh_dma_pcis_wready, cl_sh_dma_pcis_bvalid,
  output logic         cl_sh_dma_pcis_arready, cl_sh_dma_pcis_rvalid, cl_sh_dma_pcis_rlast,
  output logic [15:0]  cl_sh_dma_pcis_bid, cl_sh_dma_pcis_rid,
  output logic [1:0]   cl_sh_dma_pcis_bresp, cl_sh_dma_pcis_rresp,
  output logic [511:0] cl_sh_dma_pcis_rdata,
  output logic [63:0]  cl_sh_dma_pcis_ruser,

  output logic         cl_sh_ddr_stat_ack,
  output logic [7:0]   cl_sh_ddr_stat_int,
  output logic [31:0]  cl_sh_ddr_stat_rdata,

  output logic         cl_sh_pcim_awvalid, cl_sh_pcim_wvalid, cl_sh_pcim_wlast, cl_sh_pcim_bready,
  output logic         cl_sh_pcim_arvalid, cl_sh_pcim_rready, cl_sh_pcim_awlock, cl_sh_pcim_arlock,
  output logic [15:0]  cl_sh_pcim_awid, cl_sh_pcim_wid, cl_sh_pcim_arid,
  output logic [63:0]  cl_sh_pcim_awaddr, cl_sh_pcim_araddr, cl_sh_pcim_wstrb, cl_sh_pcim_wuser,
  output logic [7:0]   cl_sh_pcim_awlen, cl_sh_pcim_arlen,
  output logic [2:0]   cl_sh_pcim_awsize, cl_sh_pcim_arsize, cl_sh_pcim_awprot, cl_sh_pcim_arprot,
  output logic [1:0]   cl_sh_pcim_awburst, cl_sh_pcim_arburst,
  output logic [3:0]   cl_sh_pcim_awcache, cl_sh_pcim_arcache, cl_sh_pcim_awqos, cl_sh_pcim_arqos,
  output logic [54:0]  cl_sh_pcim_awuser, cl_sh_pcim_aruser,
  output logic [511:0] cl_sh_pcim_wdata,

  output logic         cl_sda_awready, cl_sda_wready, cl_sda_bvalid, cl_sda_arready, cl_sda_rvalid,
  output logic [1:0]   cl_sda_bresp, cl_sda_rresp,
  output logic [31:0]  cl_sda_rdata,

  output logic         hbm_apb_psel_0, hbm_apb_penable_0, hbm_apb_pwrite_0, hbm_apb_pready_0, hbm_apb_pslverr_0,
  output logic         hbm_apb_psel_1, hbm_apb_penable_1, hbm_apb_pwrite_1, hbm_apb_pready_1, hbm_apb_pslverr_1,
  output logic [21:0]  hbm_apb_paddr_0, hbm_apb_paddr_1,
  output logic [2:0]   hbm_apb_pprot_0, hbm_apb_pprot_1,
  output logic [3:0]   hbm_apb_pstrb_0, hbm_apb_pstrb_1,
  output logic [31:0]  hbm_apb_pwdata_0, hbm_apb_pwdata_1, hbm_apb_prdata_0, hbm_apb_prdata_1,

  output logic         PCIE_RP_PERSTN,
  output logic [7:0]   PCIE_EP_TXP, PCIE_EP_TXN, PCIE_RP_TXP, PCIE_RP_TXN,

  // The pins of the DDR's module.
  input  logic         CLK_DIMM_DP, CLK_DIMM_DN,
  output logic         RST_DIMM_N, M_ACT_N, M_PAR,
  output logic [1:0]   M_CLK_DP, M_CLK_DN, M_CKE, M_CS_N, M_ODT, M_BA, M_BG,
  output logic [17:0]  M_MA,
  inout  wire  [63:0]  M_DQ,
  inout  wire  [7:0]   M_ECC,
  inout  wire  [17:0]  M_DQS_DP, M_DQS_DN
