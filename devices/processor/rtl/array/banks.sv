// The 288 KB of on-chip memory: three tiles for the polynomial engine, or 2,048 buckets. Each RAM has one read and
// one write port, and every read answers in the next cycle.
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

  // The tile, the group and the column.
  function automatic logic [5:0] ram_of_place(place_t place);
    return {place.tile, ^place.row, place.column};
  endfunction

  function automatic logic [3:0] ram_of_bucket(bucket_t bucket, logic lane);
    return {^bucket, bucket[LaneBit] || lane, bucket[2:1]};
  endfunction

  function automatic bucket_t read_by(logic lane, logic is_right);
    return is_right ? bucket_access_i[lane].read[1] : bucket_access_i[lane].read[0];
  endfunction

  // Which RAMs each port wants, as bit {tile, group, column}.
  logic [63:0] put_mask[2], get_mask[2], row_read_mask, row_write_mask[2];
  logic [15:0] left_mask[2], right_mask[2], bucket_write_mask[2], bucket_reads, bucket_writes;

  for (genvar i = 0; i < 2; i++) begin : gen_mask
    assign put_mask[i]       = 64'(put_i[i]) << ram_of_place(put_place_i[i]);
    assign get_mask[i]       = 64'(get_i[i]) << ram_of_place(get_place_i[i]);
    assign row_write_mask[i] = 64'({8{write_rows_i[i]}}) << {rows_tile_i, ^write_row_i[i], 3'd0};
  end
  for (genvar lane = 0; lane < 2; lane++) begin : gen_lane_mask
    bucket_access_t access;
    assign access                  = bucket_access_i[lane];
    assign left_mask[lane]         = 16'(access.reads[0]) << ram_of_bucket(access.read[0], 1'(lane));
    assign right_mask[lane]        = 16'(access.reads[1]) << ram_of_bucket(access.read[1], 1'(lane));
    assign bucket_write_mask[lane] = 16'(access.writes) << ram_of_bucket(access.written, 1'(lane));
  end
  assign row_read_mask = 64'({16{read_rows_i}}) << {rows_tile_i, 4'd0};
  assign bucket_reads  = left_mask[0] | right_mask[0] | left_mask[1] | right_mask[1];
  assign bucket_writes = bucket_write_mask[0] | bucket_write_mask[1];

  logic [63:0] reads, writes;

  assign reads  = get_mask[0] | get_mask[1] | row_read_mask | {Planes{bucket_reads}};
  assign writes = put_mask[0] | put_mask[1] | row_write_mask[0] | row_write_mask[1] | {Planes{bucket_writes}};

  fr_t scalar_q[3][16];
  fp_t rest_q[16];

  for (genvar ram = 0; ram < 16; ram++) begin : gen_ram
    localparam bit Group = ram >= TileColumns;
    localparam int Column = ram % TileColumns;
    localparam bit IsUpper = Column >= TileColumns / 2;
    fp_t rest[Depth];
    logic reader, writer;  // which lane
    line_t read_line, written_line;

    assign reader       = IsUpper && (left_mask[1][ram] || right_mask[1][ram]);
    assign writer       = IsUpper && bucket_write_mask[1][ram];
    assign read_line    = line_t'((reader ? read_by(1, right_mask[1][ram]) : read_by(0, right_mask[0][ram])) >> 4);
    assign written_line = line_t'((writer ? bucket_access_i[1].written : bucket_access_i[0].written) >> 4);

    for (genvar tile = 0; tile < 3; tile++) begin : gen_tile
      localparam int Index = 16 * tile + ram;
      fr_t scalars[Depth];

      always_ff @(posedge clk_i) begin
        if (reads[Index]) begin
          automatic line_t line = read_line;
          if (row_read_mask[Index]) line = line_t'(read_row_i[^read_row_i[0] != Group] >> 1);
          if (get_mask[0][Index]) line = line_t'(get_place_i[0].row >> 1);
          if (get_mask[1][Index]) line = line_t'(get_place_i[1].row >> 1);
          scalar_q[tile][ram] <= scalars[line];
        end
        if (writes[Index]) begin
          automatic line_t line = written_line;
          automatic fr_t data = writer ? bucket_i[1][256*tile+:256] : bucket_i[0][256*tile+:256];
          for (int i = 0; i < 2; i++) begin
            if (put_mask[i][Index]) begin
              line = line_t'(put_place_i[i].row >> 1);
              data = put_data_i[i];
            end
            if (row_write_mask[i][Index]) begin
              line = line_t'(write_row_i[i] >> 1);
              data = rows_i[i][Column];
            end
          end
          scalars[line] <= data;
        end
      end
    end

    always_ff @(posedge clk_i) begin
      if (reads[48+ram]) rest_q[ram] <= rest[read_line];
      if (writes[48+ram]) rest[written_line] <= writer ? bucket_i[1].z : bucket_i[0].z;
    end
  end

  for (genvar i = 0; i < 2; i++) begin : gen_port
    logic [1:0] get_tile_q;
    logic [3:0] get_ram_q;
    logic row_group_q;

    always_ff @(posedge clk_i) begin
      {get_tile_q, get_ram_q} <= ram_of_place(get_place_i[i]);
      row_group_q <= ^read_row_i[i];
    end

    assign get_data_o[i] = scalar_q[get_tile_q][get_ram_q];
    for (genvar lane = 0; lane < 2; lane++) begin : gen_lane
      logic [3:0] ram_q;
      always_ff @(posedge clk_i) ram_q <= ram_of_bucket(bucket_access_i[lane].read[i], 1'(lane));
      assign buckets_o[lane][i] = {rest_q[ram_q], scalar_q[2][ram_q], scalar_q[1][ram_q], scalar_q[0][ram_q]};
    end
    for (genvar column = 0; column < TileColumns; column++) begin : gen_column
      assign rows_o[i][column] = scalar_q[rows_tile_i][{row_group_q, 3'(column)}];
    end
  end
endmodule
