// Takes the shell's AXI4-Lite port, OCL, to the processor's registers on the processor's clock.
//
// Accesses go through one queue and run one at a time, so a read never passes a write that came before it. An offset
// from 256 up reads 0 and ignores writes. A write of less than a whole word is ignored too.
module register_bridge (
  input  logic        shell_clk_i, shell_rst_ni,
  input  logic        ocl_awvalid_i, ocl_wvalid_i, ocl_bready_i, ocl_arvalid_i, ocl_rready_i,
  input  logic [31:0] ocl_awaddr_i, ocl_araddr_i, ocl_wdata_i,
  input  logic [3:0]  ocl_wstrb_i,
  output logic        ocl_awready_o, ocl_wready_o, ocl_bvalid_o, ocl_arready_o, ocl_rvalid_o,
  output logic [1:0]  ocl_bresp_o, ocl_rresp_o,
  output logic [31:0] ocl_rdata_o,

  input  logic        processor_clk_i, processor_rst_ni,
  output logic        awvalid_o, wvalid_o, bready_o, arvalid_o, rready_o,
  output logic [7:0]  offset_o,  // of a read or a write
  output logic [31:0] wdata_o,
  input  logic        awready_i, wready_i, bvalid_i, arready_i, rvalid_i,
  input  logic [1:0]  bresp_i, rresp_i,
  input  logic [31:0] rdata_i
);
  // Registers are aligned, so this offset can never be one. The processor reads it as 0, and ignores writes to it.
  localparam logic [7:0] NoRegister = 8'hff;

  typedef struct packed {
    logic        is_write;
    logic [7:0]  offset;
    logic [31:0] data;
  } access_t;

  typedef struct packed {
    logic        is_write;
    logic [1:0]  resp;
    logic [31:0] data;
  } answer_t;

  function automatic logic [7:0] offset_of(logic [31:0] address);
    return address < 32'd256 ? {address[7:2], 2'b00} : NoRegister;
  endfunction

  // On the shell's clock: the three channels of requests become one.
  logic has_awaddr, has_wdata, has_araddr, writes, reads, accesses_room;
  logic [31:0] awaddr, araddr, wdata;
  logic [3:0] wstrb;
  logic [7:0] write_offset;
  access_t next_access;

  skid_buffer #(.Width(32)) u_aw (
    .clk_i(shell_clk_i), .rst_ni(shell_rst_ni),
    .valid_i(ocl_awvalid_i), .data_i(ocl_awaddr_i), .ready_o(ocl_awready_o),
    .valid_o(has_awaddr), .data_o(awaddr), .ready_i(writes && accesses_room)
  );
  skid_buffer #(.Width(4 + 32)) u_w (
    .clk_i(shell_clk_i), .rst_ni(shell_rst_ni),
    .valid_i(ocl_wvalid_i), .data_i({ocl_wstrb_i, ocl_wdata_i}), .ready_o(ocl_wready_o),
    .valid_o(has_wdata), .data_o({wstrb, wdata}), .ready_i(writes && accesses_room)
  );
  skid_buffer #(.Width(32)) u_ar (
    .clk_i(shell_clk_i), .rst_ni(shell_rst_ni),
    .valid_i(ocl_arvalid_i), .data_i(ocl_araddr_i), .ready_o(ocl_arready_o),
    .valid_o(has_araddr), .data_o(araddr), .ready_i(reads && accesses_room)
  );

  assign writes       = has_awaddr && has_wdata;
  assign reads        = has_araddr && !has_awaddr && !has_wdata;
  assign write_offset = wstrb == '1 ? offset_of(awaddr) : NoRegister;
  assign next_access  = '{is_write: writes, offset: writes ? write_offset : offset_of(araddr), data: wdata};

  // On the processor's clock: an access stays at the head of its queue until it is answered.
  access_t access;
  answer_t next_answer;
  logic has_access, begins, is_answered, answers_room, under_way_q;

  clock_crossing #(.Width($bits(access_t))) u_accesses (
    .in_clk_i(shell_clk_i), .in_rst_ni(shell_rst_ni), .out_clk_i(processor_clk_i), .out_rst_ni(processor_rst_ni),
    .valid_i(writes || reads), .data_i(next_access), .ready_o(accesses_room),
    .valid_o(has_access), .data_o(access), .ready_i(is_answered)
  );

  assign begins      = has_access && !under_way_q;
  assign offset_o    = access.offset;
  assign wdata_o     = access.data;
  assign bready_o    = answers_room;
  assign rready_o    = answers_room;
  assign is_answered = (bvalid_i || rvalid_i) && answers_room;
  assign next_answer = '{is_write: bvalid_i, resp: bvalid_i ? bresp_i : rresp_i, data: rdata_i};

  always_ff @(posedge processor_clk_i) begin
    under_way_q <= processor_rst_ni && has_access && !is_answered;
    awvalid_o   <= processor_rst_ni && (begins ? access.is_write : awvalid_o && !awready_i);
    wvalid_o    <= processor_rst_ni && (begins ? access.is_write : wvalid_o && !wready_i);
    arvalid_o   <= processor_rst_ni && (begins ? !access.is_write : arvalid_o && !arready_i);
  end

  // On the shell's clock again: each answer goes to its channel.
  answer_t answer;
  logic has_answer, b_room, r_room;

  clock_crossing #(.Width($bits(answer_t))) u_answers (
    .in_clk_i(processor_clk_i), .in_rst_ni(processor_rst_ni), .out_clk_i(shell_clk_i), .out_rst_ni(shell_rst_ni),
    .valid_i(bvalid_i || rvalid_i), .data_i(next_answer), .ready_o(answers_room),
    .valid_o(has_answer), .data_o(answer), .ready_i(answer.is_write ? b_room : r_room)
  );

  skid_buffer #(.Width(2)) u_b (
    .clk_i(shell_clk_i), .rst_ni(shell_rst_ni),
    .valid_i(has_answer && answer.is_write), .data_i(answer.resp), .ready_o(b_room),
    .valid_o(ocl_bvalid_o), .data_o(ocl_bresp_o), .ready_i(ocl_bready_i)
  );
  skid_buffer #(.Width(2 + 32)) u_r (
    .clk_i(shell_clk_i), .rst_ni(shell_rst_ni),
    .valid_i(has_answer && !answer.is_write), .data_i({answer.resp, answer.data}), .ready_o(r_room),
    .valid_o(ocl_rvalid_o), .data_o({ocl_rresp_o, ocl_rdata_o}), .ready_i(ocl_rready_i)
  );
endmodule
