"""Which tests run where. Each entry is a regular expression for a part of a test's id."""

# These start a service, its servers and its clients, and search it. That takes seconds each time.
SEARCHES = r"test_(discover|service(?!_restore|_setup)\w*)\.py"

# `./dev test` runs these searches, and every test that is no search. They pass through each part of
# the service driver, or end before the search begins. CI runs the other searches too, as `slow`.
QUICK = [
    r"wrong|_is_refused|_are_refused|test_a_broken_set_up|test_a_missing_server|test_the_starter",
    r"test_a_login_that_cannot_work|test_a_node_that_fails_to_start|matches_no_stub",
    r"test_each_mistake_is_caught\w+\[env[0-7]-",
    r"test_tokens_log_buyers_in|test_what_a_service_has_started_ends|test_no_secret_is_printed",
    r"test_a_bug_is_found_with_its_cause|test_a_correct_form_is_clean_on",
    r"test_the_example_is_right\w+\[early-unlock.*postgres",
    r"test_with_no_rule_a_result|test_a_released_service_trace",
    r"whatever_the_habit\[(keeps_buyer|publishes_after|sells_in|check_then_insert|builds_its)",
    r"what_a_form_lacks\[.*-(fixed_lease|watchdog|fragile_watchdog|two_step|stream|no_lock)-",
    r"test_a_race_is_explained_by_its_deciding_calls",
    r"test_a_race_whose_calls_we_cannot_see|test_an_interrupt_still_prints",
    r"fixed_addresses\w+\[python|test_a_request_that_goes_to_another_server",
    r"test_it_finds_the_examples_mistakes|test_each_user_logs_in",
    r"system_example_is_found\w+\[publish-first|test_a_stub_counts\w+\[postgres",
]

# `./dev test -m soak` runs these, and so does the soak. Each repeats, on another database, with
# another client or in more races, what a test that always runs has shown.
SOAK = [
    r"test_a_bug_is_found_with_its_cause\[mysql-(check|keeps_|unlock_|refusal_|gives_|decrement_)",
    r"test_a_correct_form_is_clean\[\w+-(?!lock_that_refuses|serializable)",
    r"test_the_example_is_right_until_its_mistake_is_switched_on\[-.*mysql",
    r"test_a_users_own_races_are_judged_by_invariants_and_serial_runs\[.*mysql",
    r"hands_to_a_worker_is_searched\[(bullmq  |celery  |publish|http  |amqplib no_confirms.*crash)",
    r"test_a_worker_that_refuses_its_job",
    r"test_each_mistake_is_caught\w+\[env9-|test_a_bare_del_is_caught\w+\[and with",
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
