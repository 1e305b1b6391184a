// Turns an instruction and the registers into the commands that it could be, and says whether it is legal.
// Checking takes two cycles, so the instruction and the settings must be there a cycle before the registers.
module decoder import isa_pkg::*, bus_pkg::*, poly_pkg::*, msm_pkg::*, pairing_pkg::*; #(
  parameter int Operands = 4
) (
  input  logic        clk_i,
  input  logic [63:0] word_i,
  input  address_t    operands_i[Operands],  // the registers that the lowest fields name, if they are such
  input  msm_begin_t  settings_i,  // of the MSM under way
  input  logic        wide_i,
  output op_e         op_o,
  output logic        legal_o,
  output address_t    address_o,
  output loading_t    loading_o,
  output computing_t  computing_o,
  output storing_t    storing_o,
  output pass_t       pass_o,
  output packing_t    packing_o,
  output span_t       pairing_span_o,
  output entry_t      entry_o,
  output call_t       call_o
);
  constants_t constants;
  powers_t powers;
  load_t load;
  ntt_t ntt;
  vector_t vector_op;
  store_t store;
  zero_t zero;
  msm_begin_t settings;
  logic unused_fields;
  msm_accumulate_t pass;
  microcode_t microcode;
  global_load_t entries;  // or those of a store
  address_t count, lowest_bit, blocks;

  assign op_o      = op_e'(word_i[63:OpcodeShift]);
  assign constants = constants_t'(word_i);
  assign powers    = powers_t'(word_i);
  assign load      = load_t'(word_i);
  assign ntt       = ntt_t'(word_i);
  assign vector_op = vector_t'(word_i);
  assign store     = store_t'(word_i);
  assign zero      = zero_t'(word_i);
  assign settings  = msm_begin_t'(word_i);
  assign pass      = msm_accumulate_t'(word_i);
  assign microcode = microcode_t'(word_i);
  assign entries   = global_load_t'(word_i);
  assign call_o    = call_t'(word_i);

  assign unused_fields = ^{
    word_i[$bits(set_t)-1], settings.in_g2, constants.address, load.address, store.address, zero.address, pass.points,
    pass.scalars, pass.count, pass.lowest_bit, microcode.address, entries.address
  };

  assign entry_o        = entries.index;
  assign pairing_span_o = '{
    start: beat_of(address_o), beats: op_o == OpMicrocode ? 11'(microcode.beats) : 11'({entries.count, 1'b0})
  };

  assign address_o  = operands_i[0];
  assign count      = operands_i[2];
  assign lowest_bit = operands_i[3];
  assign blocks     = operands_i[3];

  assign loading_o.completes = load.part != PartFirst;
  assign loading_o.transfer  = '{
    address: address_o, count: load.count, layout: load.layout, log_rows: load.log_rows,
    log_stride: load.log_stride, second_half: load.part == PartSecond, bit_reversed: 1'b0
  };
  assign pass_o = '{
    points: beat_of(address_o), scalars: beat_of(operands_i[1]),
    count: 32'(count), lowest_bit: 8'(lowest_bit), windows: pass.windows
  };
  assign packing_o = '{
    source: beat_of(address_o), mask: beat_of(operands_i[1]), target: beat_of(operands_i[2]), blocks: blocks_t'(blocks)
  };

  always_comb begin
    storing_o   = '0;
    computing_o = '0;
    if (op_o == OpZero) begin
      storing_o.zeros            = 1'b1;
      storing_o.transfer.address = address_o;
      storing_o.transfer.count   = zero.count;
    end else begin
      storing_o.twiddle  = store.twiddle;
      storing_o.transfer = '{
        address: address_o, count: store.count, layout: store.layout, log_rows: store.log_rows,
        log_stride: store.log_stride, second_half: 1'b0, bit_reversed: store.bit_reversed
      };
    end
    if (op_o == OpNtt) begin
      {computing_o.is_ntt, computing_o.on_coset, computing_o.one_column} = {1'b1, ntt.on_coset, ntt.one_column};
      computing_o.log_rows = ntt.log_rows;
      computing_o.pairs    = 8'd1 << (ntt.log_rows - 4'd1);
    end else begin
      computing_o.operation = vector_op.operation;
      computing_o.log_rows  = 4'(LogTileRows);
      computing_o.pairs     = vector_op.rows;
    end
  end

  function automatic logic is_tile_height(logic [3:0] log_rows);
    return log_rows != '0 && log_rows <= 4'(LogTileRows);
  endfunction

  function automatic logic is_transfer(transfer_t transfer, logic is_half);
    logic unused_address = ^transfer.address;  // it is not there yet
    logic [11:0] most = 12'(TileColumns) << (is_half ? LogTileRows - 1 : LogTileRows);
    logic [11:0] whole = 12'(TileColumns) << transfer.log_rows;

    if (transfer.count == '0 || transfer.count > most) return 1'b0;
    if (transfer.layout == LayoutRows) return !transfer.bit_reversed;
    if (!is_tile_height(transfer.log_rows)) return 1'b0;
    if (transfer.layout == LayoutColumns) return !transfer.second_half && transfer.count <= whole;
    return transfer.layout == LayoutStrided && transfer.count == whole && transfer.log_stride >= 6'd8;
  endfunction

  // Only rows may start in the middle of a beat.
  function automatic logic is_aligned(layout_e layout);
    return address_o[LogBeatBytes-2:0] == '0 && (layout == LayoutRows || !address_o[LogBeatBytes-1]);
  endfunction

  // A twiddle must be back from its step before the next column reads it.
  logic may_twiddle;
  assign may_twiddle = store.twiddle == TwiddleNone || (store.layout != LayoutRows && (store.twiddle == TwiddleApply
      || (store.twiddle == TwiddleAdvance && (store.layout == LayoutStrided || store.log_rows >= 4'd6))));

  // Two lanes have half of the buckets each, so an odd window takes the room of two.
  logic [4:0] windows_q;
  logic [3:0] log_buckets_q;
  logic may_load_q, may_store_q, has_buckets;

  always_ff @(posedge clk_i) begin
    windows_q     <= 5'(pass.windows) + 5'(!wide_i && pass.windows[0]);
    log_buckets_q <= settings_i.window_bits - 4'd1 + 4'(settings_i.in_g2);
    may_load_q    <= load.part <= PartSecond && is_transfer(loading_o.transfer, load.part != PartWhole);
    may_store_q   <= (op_o == OpZero || may_twiddle) && is_transfer(storing_o.transfer, 1'b0);
  end
  assign has_buckets = 12'(windows_q) <= 12'(Buckets) >> log_buckets_q;

  always_comb begin
    case (op_o)
      OpHalt, OpFence, OpSet, OpAdd, OpLoop, OpWipe, OpMsmReduce, OpMsmAggregate, OpMsmStore: legal_o = 1'b1;
      OpPad:       legal_o = address_o >> 1 != '0;
      OpConstants: legal_o = constants.count != '0 && 5'(constants.first) + 5'(constants.count) <= 5'(Slots);
      OpPowers:    legal_o = powers.name <= TableSteps && powers.log_len <= 4'(LogTileRows);
      OpLoad:      legal_o = may_load_q && is_aligned(load.layout);
      OpNtt:       legal_o = is_tile_height(ntt.log_rows);
      OpVector:    legal_o = vector_op.operation <= LanewiseScale && vector_op.rows <= 8'd128;
      OpStore:     legal_o = may_store_q && is_aligned(store.layout);
      OpZero:      legal_o = may_store_q && is_aligned(LayoutRows);
      OpMsmBegin:  legal_o = settings.window_bits >= 4'd2 && settings.window_bits <= 4'(MaxWindowBits);
      OpMsmAccumulate: begin
        legal_o = pass.windows != '0 && pass.windows <= 4'(WindowsPerPass) && has_buckets
            && count >> 31 == '0 && lowest_bit >> 8 == '0;
      end
      OpMsmPack:   legal_o = blocks != '0 && blocks >> $bits(blocks_t) == '0;
      OpMicrocode: legal_o = microcode.beats != '0 && microcode.beats <= 9'(MicrocodeWords / 8);
      OpGlobalLoad, OpGlobalStore: begin
        legal_o = entries.count != '0 && 10'(entries.index) + 10'(entries.count) <= 10'(GlobalEntries);
      end
      OpCall: legal_o = call_o.times != '0;
      default: legal_o = 1'b0;
    endcase
    if (word_i[OpcodeShift-1:$bits(set_t)] != '0) legal_o = 1'b0;
  end
endmodule
