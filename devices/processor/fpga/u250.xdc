# The interrupt's synchroniser is the only crossing of clocks outside Xilinx's own blocks.
set_false_path -to [get_pins -hierarchical -filter {NAME =~ *ended_q_reg[0]/D}]
