"""Which tests run where. Each entry is a regular expression for a part of a test's id."""

# `./dev test -m soak` runs these, and so does the soak. Each repeats, on another database, with
# another client or in more races, what a test that always runs has shown.
SOAK = [
    r"test_a_bug_is_found_with_its_cause\[mysql-(check_|unlock_|refusal_|gives_up|decrement_)",
    r"test_a_correct_form_is_clean\[\w+-(?!lock_that_refuses|serializable)",
    r"test_the_example_is_right_until_its_mistake_is_switched_on\[-.*mysql",
    r"test_a_users_own_races_are_judged_by_invariants_and_serial_runs\[.*mysql",
    r"hands_to_a_worker_is_searched\[(bullmq  |celery  |publish|http  |amqplib no_confirms.*crash)",
    r"test_a_worker_that_refuses_its_job",
    r"test_a_telling_stage_of_the_spring_example\[(redisson-pause|stream)",
]

# `./dev sanitize` runs these again under ASan and UBSan: all that parse bytes from outside, and one
# or two that pass through each other part.
SANITIZED = [
    r"test_(wire_\w+|proxy|released_files|scripts|init_project)\.py",
    r"test_a_copy_of_a_trace|test_an_edited_trace|test_a_folder_without_checksums",
    r"test_run\.py::(?!test_a_crowd|test_a_sound_sale)",
    r"test_environment\.py::(?!test_limits)",
    r"test_usage\.py::test_bad_usage",
    r"test_a_pause_is_found_with_no_hint_and_shrunk",
    r"test_a_replay_that_diverges_says_where",
    r"test_the_default_sale_sells_out_cleanly",
    r"test_a_file_that_is_not_regular|test_nobody_vanishes|test_names_stay_text",
    r"test_values_of_every_kind_come_back_exactly",
    r"test_a_broken_set_up_is_never_clean",
    r"test_a_fault_shows_what_a_form_lacks\[.*(claiming_blind|fragile)",
    r"test_a_race_is_explained_by_its_deciding_calls\[sets_its_balance",
    r"test_no_secret_is_printed_or_kept",
    r"test_a_message_that_waits_in_a_queue",
    r"test_a_stub_counts_its_calls",
    r"test_on_a_terminal_it_records_until_enter",
    r"test_a_request_that_goes_to_another_server",
]
