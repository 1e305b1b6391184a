// Generated from src/isa/mod.rs; see docs/processor-isa.md.
package isa_pkg;
  localparam logic [31:0] DesignId = 32'h50525644;
  localparam int DesignVersion = 4;
  localparam int AddressBits = 40;
  localparam int ProgramWords = 1024;
  localparam int ProgramStride = 16384;
  localparam int MaxCores = 32;
  localparam int OpcodeShift = 56;
  localparam int Pes = 12;
  localparam int Slots = 14;
  localparam int LogTileRows = 8;
  localparam int TileColumns = 8;
  localparam int Buckets = 2048;
  localparam int WindowsPerPass = 8;
  localparam int MsmChunk = 16;
  localparam int PackBlock = 512;
  localparam int MicrocodeWords = 2048;
  localparam int BankEntries = 32;
  localparam int GlobalEntries = 256;
  localparam int PairEntries = 4;
  localparam int AdderLatency = 3;
  localparam int MultiplierLatency = 28;
  localparam int DividerLatency = 3073;

  typedef enum logic [3:0] {
    SlotModulus = 4'd0,
    SlotInverse = 4'd1,
    SlotOne = 4'd2,
    SlotShape = 4'd3,
    SlotTwistReal = 4'd4,
    SlotTwistImaginary = 4'd5,
    SlotTwistSum = 4'd6,
    SlotFactor = 4'd7,
    SlotRootsFirst = 4'd8,
    SlotRootsRatio = 4'd9,
    SlotTwiddlesFirst = 4'd10,
    SlotTwiddlesRatio = 4'd11,
    SlotStepsFirst = 4'd12,
    SlotStepsRatio = 4'd13
  } slot_e;

  typedef enum logic [1:0] {
    TableRoots = 2'd0,
    TableTwiddles = 2'd1,
    TableSteps = 2'd2
  } table_e;

  typedef enum logic [1:0] {
    LayoutRows = 2'd0,
    LayoutStrided = 2'd1,
    LayoutColumns = 2'd2
  } layout_e;

  typedef enum logic [1:0] {
    PartWhole = 2'd0,
    PartFirst = 2'd1,
    PartSecond = 2'd2
  } part_e;

  typedef enum logic [2:0] {
    LanewiseCopy = 3'd0,
    LanewiseAdd = 3'd1,
    LanewiseSubtract = 3'd2,
    LanewiseMultiply = 3'd3,
    LanewiseScale = 3'd4
  } lanewise_e;

  typedef enum logic [1:0] {
    TwiddleNone = 2'd0,
    TwiddleApply = 2'd1,
    TwiddleAdvance = 2'd2
  } twiddle_e;

  typedef enum logic [2:0] {
    OperationCopy = 3'd0,
    OperationAdd = 3'd1,
    OperationSubtract = 3'd2,
    OperationNegate = 3'd3,
    OperationConjugate = 3'd4,
    OperationRotate = 3'd5,
    OperationMultiply = 3'd6,
    OperationDivide = 3'd7
  } operation_e;

  typedef enum logic [2:0] {
    SpaceBank0 = 3'd0,
    SpaceBank1 = 3'd1,
    SpaceBank2 = 3'd2,
    SpaceConstant = 3'd3,
    SpaceResult = 3'd4,
    SpaceFirst = 3'd5,
    SpaceSecond = 3'd6,
    SpaceBypass = 3'd7
  } space_e;

  typedef enum logic [1:0] {
    UnitAdder = 2'd0,
    UnitMultiplier = 2'd1,
    UnitDivider = 2'd2
  } unit_e;

  typedef enum logic [7:0] {
    CsrId = 8'd0,
    CsrVersion = 8'd4,
    CsrCommand = 8'd8,
    CsrState = 8'd12,
    CsrInterruptEnable = 8'd16,
    CsrProgramLength = 8'd20,
    CsrProgram = 8'd24,
    CsrCycles = 8'd32,
    CsrBusyPes = 8'd40,
    CsrMemoryStalls = 8'd48,
    CsrBucketStalls = 8'd56,
    CsrCores = 8'd64,
    CsrCoreMask = 8'd68
  } csr_e;

  typedef enum logic [1:0] {
    CommandStart = 2'd1,
    CommandAbort = 2'd2,
    CommandAcknowledge = 2'd3
  } command_e;

  typedef enum logic [2:0] {
    StateIdle = 3'd0,
    StateRunning = 3'd1,
    StateHalted = 3'd2,
    StateAborted = 3'd3,
    StateIllegalInstruction = 3'd4,
    StateBusError = 3'd5
  } state_e;

  typedef enum logic [7:0] {
    OpHalt = 8'd1,
    OpFence = 8'd2,
    OpSet = 8'd3,
    OpAdd = 8'd4,
    OpLoop = 8'd5,
    OpConstants = 8'd6,
    OpWipe = 8'd7,
    OpPad = 8'd8,
    OpPowers = 8'd16,
    OpLoad = 8'd17,
    OpNtt = 8'd18,
    OpVector = 8'd19,
    OpStore = 8'd20,
    OpZero = 8'd21,
    OpMsmBegin = 8'd32,
    OpMsmAccumulate = 8'd33,
    OpMsmReduce = 8'd34,
    OpMsmAggregate = 8'd35,
    OpMsmStore = 8'd36,
    OpMsmPack = 8'd37,
    OpMicrocode = 8'd48,
    OpGlobalLoad = 8'd49,
    OpGlobalStore = 8'd50,
    OpCall = 8'd51
  } op_e;

  typedef struct packed {
    logic [39:0] value;
    logic [3:0] target;
  } set_t;

  typedef struct packed {
    logic [39:0] value;
    logic [3:0] target;
  } add_t;

  typedef struct packed {
    logic [9:0] to;
    logic [3:0] target;
  } loop_t;

  typedef struct packed {
    logic [3:0] count;
    slot_e first;
    logic [3:0] address;
  } constants_t;

  typedef struct packed {
    logic [3:0] period;
  } pad_t;

  typedef struct packed {
    logic [3:0] log_len;
    table_e name;
  } powers_t;

  typedef struct packed {
    part_e part;
    logic [5:0] log_stride;
    logic [3:0] log_rows;
    layout_e layout;
    logic [11:0] count;
    logic [3:0] address;
  } load_t;

  typedef struct packed {
    logic one_column;
    logic on_coset;
    logic [3:0] log_rows;
  } ntt_t;

  typedef struct packed {
    logic [7:0] rows;
    lanewise_e operation;
  } vector_t;

  typedef struct packed {
    twiddle_e twiddle;
    logic bit_reversed;
    logic [5:0] log_stride;
    logic [3:0] log_rows;
    layout_e layout;
    logic [11:0] count;
    logic [3:0] address;
  } store_t;

  typedef struct packed {
    logic [11:0] count;
    logic [3:0] address;
  } zero_t;

  typedef struct packed {
    logic [3:0] window_bits;
    logic in_g2;
  } msm_begin_t;

  typedef struct packed {
    logic [3:0] windows;
    logic [3:0] lowest_bit;
    logic [3:0] count;
    logic [3:0] scalars;
    logic [3:0] points;
  } msm_accumulate_t;

  typedef struct packed {
    logic [3:0] address;
  } msm_store_t;

  typedef struct packed {
    logic [3:0] blocks;
    logic [3:0] target;
    logic [3:0] mask;
    logic [3:0] source;
  } msm_pack_t;

  typedef struct packed {
    logic [8:0] beats;
    logic [3:0] address;
  } microcode_t;

  typedef struct packed {
    logic [8:0] count;
    logic [7:0] index;
    logic [3:0] address;
  } global_load_t;

  typedef struct packed {
    logic [8:0] count;
    logic [7:0] index;
    logic [3:0] address;
  } global_store_t;

  typedef struct packed {
    logic advances;
    logic [6:0] times;
    logic [7:0] second;
    logic [7:0] first;
    logic [7:0] result;
    logic [10:0] start;
  } call_t;

  typedef struct packed {
    logic is_last;
    logic [11:0] pause;
    logic [4:0] result;
    space_e result_space;
    logic [4:0] right;
    space_e right_space;
    logic [4:0] left;
    space_e left_space;
    operation_e operation;
  } micro_t;
endpackage
