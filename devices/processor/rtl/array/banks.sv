// The 288 KB of on-chip memory: three tiles for the polynomial engine, or 2,048 buckets. Each RAM has one read and
// one write port. The ports have registers on the way in and out, so a read answers BankLatency cycles later, and
// sees every write of an earlier cycle.
//
// A row's parity picks one of two groups of eight columns. The two rows of a butterfly differ in one bit, as do
// the two buckets of a fold, so they never meet in a RAM. A bucket is the same place in all three tiles, and 384
// bits more. The loader, the butterflies and the storer are never at the same tile.
module banks import fp_pkg::*, isa_pkg::*, array_pkg::*; (
  input  logic                   clk_i,

  // Two scalars in different RAMs.
  input  logic [1:0]             put_i,
  input  place_t                 put_place_i[2],
  input  fr_pair_t               put_data_i,
  input  logic [1:0]             get_i,
  input  place_t                 get_place_i[2],
  output fr_pair_t               get_data_o,

  // Two rows of different parity.
  input  logic [1:0]             rows_tile_i,
  input  logic                   read_rows_i,
  input  logic [LogTileRows-1:0] read_row_i[2],
  output row_pair_t              rows_o,
  input  logic [1:0]             write_rows_i,
  input  logic [LogTileRows-1:0] write_row_i[2],
  input  row_pair_t              rows_i,

  // For each lane. Lane 1 reaches only the buckets that have LaneBit set, and while it works lane 0 leaves them alone.
  input  bucket_access_t [1:0]   bucket_access_i,
  output point_pair_t [1:0]      buckets_o,
  input  point_pair_t            bucket_i
);
  localparam int Planes = 4;
  localparam int Depth = 2 ** (LogTileRows - 1);
  typedef logic [LogTileRows-2:0] line_t;

  logic [1:0] put_q, get_q, rows_tile_q, write_rows_q;
  logic read_rows_q;
  place_t put_place_q[2], get_place_q[2];
  logic [LogTileRows-1:0] read_row_q[2], write_row_q[2];
  fr_pair_t put_data_q;
  row_pair_t rows_q;
  bucket_access_t [1:0] bucket_access_q;
  point_pair_t bucket_q;

  always_ff @(posedge clk_i) begin
    put_q           <= put_i;
    put_place_q     <= put_place_i;
    get_q           <= get_i;
    get_place_q     <= get_place_i;
    rows_tile_q     <= rows_tile_i;
    read_rows_q     <= read_rows_i;
    read_row_q      <= read_row_i;
    write_rows_q    <= write_rows_i;
    write_row_q     <= write_row_i;
    bucket_access_q <= bucket_access_i;
    if (put_i != '0) put_data_q <= put_data_i;
    if (write_rows_i != '0) rows_q <= rows_i;
    if (bucket_access_i[0].writes || bucket_access_i[1].writes) bucket_q <= bucket_i;
  end

  // The tile, the group and the column.
  function automatic logic [5:0] ram_of_place(place_t place);
    return {place.tile, ^place.row, place.column};
  endfunction

  function automatic logic [3:0] ram_of_bucket(bucket_t bucket, logic lane);
    return {^bucket, bucket[LaneBit] || lane, bucket[2:1]};
  endfunction

  function automatic bucket_t read_by(logic lane, logic is_right);
    return is_right ? bucket_access_q[lane].read[1] : bucket_access_q[lane].read[0];
  endfunction

  // Which RAMs each port wants, as bit {tile, group, column}.
  logic [63:0] put_mask[2], get_mask[2], row_read_mask, row_write_mask[2];
  logic [15:0] left_mask[2], right_mask[2], bucket_write_mask[2], bucket_reads, bucket_writes;

  for (genvar i = 0; i < 2; i++) begin : gen_mask
    assign put_mask[i]       = 64'(put_q[i]) << ram_of_place(put_place_q[i]);
    assign get_mask[i]       = 64'(get_q[i]) << ram_of_place(get_place_q[i]);
    assign row_write_mask[i] = 64'({8{write_rows_q[i]}}) << {rows_tile_q, ^write_row_q[i], 3'd0};
  end
  for (genvar lane = 0; lane < 2; lane++) begin : gen_lane_mask
    bucket_access_t access;
    assign access                  = bucket_access_q[lane];
    assign left_mask[lane]         = 16'(access.reads[0]) << ram_of_bucket(access.read[0], 1'(lane));
    assign right_mask[lane]        = 16'(access.reads[1]) << ram_of_bucket(access.read[1], 1'(lane));
    assign bucket_write_mask[lane] = 16'(access.writes) << ram_of_bucket(access.written, 1'(lane));
  end
  assign row_read_mask = 64'({16{read_rows_q}}) << {rows_tile_q, 4'd0};
  assign bucket_reads  = left_mask[0] | right_mask[0] | left_mask[1] | right_mask[1];
  assign bucket_writes = bucket_write_mask[0] | bucket_write_mask[1];

  logic [63:0] reads, writes;

  assign reads  = get_mask[0] | get_mask[1] | row_read_mask | {Planes{bucket_reads}};
  assign writes = put_mask[0] | put_mask[1] | row_write_mask[0] | row_write_mask[1] | {Planes{bucket_writes}};

  // Packed, or synthesis would take them for memories of their own.
  fr_t [2:0][15:0] scalar_q;
  fp_t [15:0] rest_q;

  for (genvar ram = 0; ram < 16; ram++) begin : gen_ram
    localparam bit Group = ram >= TileColumns;
    localparam int Column = ram % TileColumns;
    localparam bit IsUpper = Column >= TileColumns / 2;
    (* ram_style = "block" *) fp_t rest[Depth];
    logic reader, writer;  // which lane
    line_t read_line, written_line;

    assign reader       = IsUpper && (left_mask[1][ram] || right_mask[1][ram]);
    assign writer       = IsUpper && bucket_write_mask[1][ram];
    assign read_line    = line_t'((reader ? read_by(1, right_mask[1][ram]) : read_by(0, right_mask[0][ram])) >> 4);
    assign written_line = line_t'((writer ? bucket_access_q[1].written : bucket_access_q[0].written) >> 4);

    for (genvar tile = 0; tile < 3; tile++) begin : gen_tile
      localparam int Index = 16 * tile + ram;
      (* ram_style = "block" *) fr_t scalars[Depth];

      always_ff @(posedge clk_i) begin
        if (reads[Index]) begin
          automatic line_t line = read_line;
          if (row_read_mask[Index]) line = line_t'(read_row_q[^read_row_q[0] != Group] >> 1);
          if (get_mask[0][Index]) line = line_t'(get_place_q[0].row >> 1);
          if (get_mask[1][Index]) line = line_t'(get_place_q[1].row >> 1);
          scalar_q[tile][ram] <= scalars[line];
        end
        if (writes[Index]) begin
          automatic line_t line = written_line;
          automatic fr_t data = writer ? bucket_q[1][256*tile+:256] : bucket_q[0][256*tile+:256];
          for (int i = 0; i < 2; i++) begin
            if (put_mask[i][Index]) begin
              line = line_t'(put_place_q[i].row >> 1);
              data = put_data_q[i];
            end
            if (row_write_mask[i][Index]) begin
              line = line_t'(write_row_q[i] >> 1);
              data = rows_q[i][Column];
            end
          end
          scalars[line] <= data;
        end
      end
    end

    always_ff @(posedge clk_i) begin
      if (reads[48+ram]) rest_q[ram] <= rest[read_line];
      if (writes[48+ram]) rest[written_line] <= writer ? bucket_q[1].z : bucket_q[0].z;
    end
  end

  // Each port picks its answer from the RAMs' own registers.
  for (genvar i = 0; i < 2; i++) begin : gen_port
    logic gets_q, reads_row_q, row_group_q;
    logic [1:0] get_tile_q, row_tile_q;
    logic [3:0] get_ram_q;

    always_ff @(posedge clk_i) begin
      gets_q                  <= get_q[i];
      {get_tile_q, get_ram_q} <= ram_of_place(get_place_q[i]);
      reads_row_q             <= read_rows_q;
      row_tile_q              <= rows_tile_q;
      row_group_q             <= ^read_row_q[i];

      if (gets_q) get_data_o[i] <= scalar_q[get_tile_q][get_ram_q];
      if (reads_row_q) begin
        for (int column = 0; column < TileColumns; column++) begin
          rows_o[i][column] <= scalar_q[row_tile_q][{row_group_q, 3'(column)}];
        end
      end
    end

    for (genvar lane = 0; lane < 2; lane++) begin : gen_lane
      logic reads_q;
      logic [3:0] ram_q;

      always_ff @(posedge clk_i) begin
        reads_q <= bucket_access_q[lane].reads[i];
        ram_q   <= ram_of_bucket(bucket_access_q[lane].read[i], 1'(lane));
        if (reads_q) buckets_o[lane][i] <= {rest_q[ram_q], scalar_q[2][ram_q], scalar_q[1][ram_q], scalar_q[0][ram_q]};
      end
    end
  end
endmodule
