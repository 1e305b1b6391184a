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

  // Up to two buckets of different parity are read, and one is written.
  input  logic [1:0]             read_buckets_i,
  input  bucket_t                read_bucket_i[2],
  output point_pair_t            buckets_o,
  input  logic                   write_bucket_i,
  input  bucket_t                written_bucket_i,
  input  point_t                 bucket_i
);
  localparam int Planes = 4;
  localparam int Depth = 2 ** (LogTileRows - 1);
  typedef logic [LogTileRows-2:0] line_t;

  // The tile, the group and the column.
  function automatic logic [5:0] ram_of_place(place_t place);
    return {place.tile, ^place.row, place.column};
  endfunction

  function automatic logic [3:0] ram_of_bucket(bucket_t bucket);
    return {^bucket, bucket[3:1]};
  endfunction

  // Which RAMs each port wants, as bit {tile, group, column}.
  logic [63:0] put_mask[2], get_mask[2], row_read_mask, row_write_mask[2];
  logic [15:0] bucket_read_mask[2], bucket_write_mask;

  for (genvar i = 0; i < 2; i++) begin : gen_mask
    assign put_mask[i]         = 64'(put_i[i]) << ram_of_place(put_place_i[i]);
    assign get_mask[i]         = 64'(get_i[i]) << ram_of_place(get_place_i[i]);
    assign row_write_mask[i]   = 64'({8{write_rows_i[i]}}) << {rows_tile_i, ^write_row_i[i], 3'd0};
    assign bucket_read_mask[i] = 16'(read_buckets_i[i]) << ram_of_bucket(read_bucket_i[i]);
  end
  assign row_read_mask     = 64'({16{read_rows_i}}) << {rows_tile_i, 4'd0};
  assign bucket_write_mask = 16'(write_bucket_i) << ram_of_bucket(written_bucket_i);

  logic [63:0] reads, writes;

  assign reads  = get_mask[0] | get_mask[1] | row_read_mask | {Planes{bucket_read_mask[0] | bucket_read_mask[1]}};
  assign writes = put_mask[0] | put_mask[1] | row_write_mask[0] | row_write_mask[1] | {Planes{bucket_write_mask}};

  fr_t scalar_q[3][16];
  fp_t rest_q[16];

  for (genvar ram = 0; ram < 16; ram++) begin : gen_ram
    localparam bit Group = ram >= TileColumns;
    localparam int Column = ram % TileColumns;
    fp_t rest[Depth];

    for (genvar tile = 0; tile < 3; tile++) begin : gen_tile
      localparam int Index = 16 * tile + ram;
      fr_t scalars[Depth];

      always_ff @(posedge clk_i) begin
        if (reads[Index]) begin
          automatic line_t line = line_t'(read_bucket_i[bucket_read_mask[1][ram]] >> 4);
          if (row_read_mask[Index]) line = line_t'(read_row_i[^read_row_i[0] != Group] >> 1);
          if (get_mask[0][Index]) line = line_t'(get_place_i[0].row >> 1);
          if (get_mask[1][Index]) line = line_t'(get_place_i[1].row >> 1);
          scalar_q[tile][ram] <= scalars[line];
        end
        if (writes[Index]) begin
          automatic line_t line = line_t'(written_bucket_i >> 4);
          automatic fr_t data = bucket_i[256*tile+:256];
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
      if (reads[48+ram]) rest_q[ram] <= rest[line_t'(read_bucket_i[bucket_read_mask[1][ram]] >> 4)];
      if (writes[48+ram]) rest[line_t'(written_bucket_i >> 4)] <= bucket_i.z;
    end
  end

  for (genvar i = 0; i < 2; i++) begin : gen_port
    logic [1:0] get_tile_q;
    logic [3:0] get_ram_q, bucket_ram_q;
    logic row_group_q;

    always_ff @(posedge clk_i) begin
      {get_tile_q, get_ram_q} <= ram_of_place(get_place_i[i]);
      bucket_ram_q <= ram_of_bucket(read_bucket_i[i]);
      row_group_q  <= ^read_row_i[i];
    end

    assign get_data_o[i] = scalar_q[get_tile_q][get_ram_q];
    assign buckets_o[i] =
        {rest_q[bucket_ram_q], scalar_q[2][bucket_ram_q], scalar_q[1][bucket_ram_q], scalar_q[0][bucket_ram_q]};
    for (genvar column = 0; column < TileColumns; column++) begin : gen_column
      assign rows_o[i][column] = scalar_q[rows_tile_i][{row_group_q, 3'(column)}];
    end
  end
endmodule
