# The shell's clock and the processor's are unrelated. A path between them must still take less than a cycle of the
# faster one, so that the steps of a Gray code arrive in order, and an entry of a queue arrives before its pointer.
set shell_clock [get_clocks -of_objects [get_pins -hierarchical -filter {NAME =~ *u_resets/shell_rst_no_reg/C}]]
set processor_clock [get_clocks -of_objects [get_pins -hierarchical -filter {NAME =~ *u_resets/processor_rst_no_reg/C}]]
set_max_delay -datapath_only -from $shell_clock -to $processor_clock 4.0
set_max_delay -datapath_only -from $processor_clock -to $shell_clock 4.0
