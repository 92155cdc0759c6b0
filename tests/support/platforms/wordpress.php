<?php
// The editor of a WordPress site.

$job = json_decode(stream_get_contents(STDIN), true);
$_SERVER['HTTP_HOST'] = substr($job['origin'], strlen('http://'));
$_SERVER['SERVER_NAME'] = '127.0.0.1';
if ($job['verb'] === 'install') {
    define('WP_INSTALLING', true);
}
require getenv('SITE_ROOT') . '/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
// WordPress would report a failure and exit with 0.
add_filter('wp_die_handler', fn () => fn ($why) => throw new Exception(print_r($why, true)));

function editor_ok($result)
{
    return is_wp_error($result) ? throw new Exception($result->get_error_message()) : $result;
}

function editor_install(array $job)
{
    wp_install('The Valley Record', 'editor', 'editor@example.invalid', true, '', wp_generate_password());
    $GLOBALS['wp_rewrite']->set_permalink_structure($job['permalinks']);
    delete_option('rewrite_rules');
    update_option('ping_sites', '');
    update_option('default_pingback_flag', 0);
    // Avatars are on another host, to which a crawler would be sent.
    update_option('show_avatars', 0);
}

function editor_save(array $job)
{
    $saved = [];
    foreach ($job['articles'] as $article) {
        $blocks = array_map(
            fn ($text) => "<!-- wp:paragraph -->\n<p>$text</p>\n<!-- /wp:paragraph -->",
            explode("\n\n", $article['text'])
        );
        if ($article['image']) {
            $figure = "<figure class=\"wp-block-image\"><img src=\"{$article['image']}\" alt=\"\"/></figure>";
            $blocks[] = "<!-- wp:image -->\n$figure\n<!-- /wp:image -->";
        }
        $post = wp_slash([
            'post_title' => $article['title'],
            'post_name' => sanitize_title($article['title']),
            'post_content' => implode("\n\n", $blocks),
        ]);
        $id = editor_ok($article['id'] ? wp_update_post($post + ['ID' => $article['id']], true) : wp_insert_post($post + [
            'post_status' => 'publish',
            'post_date' => gmdate('Y-m-d H:i:s', $article['date']),
            'post_category' => [wp_create_category($article['category'])],
            'tags_input' => $article['tags'],
        ], true));
        $saved[] = ['id' => $id, 'url' => get_permalink($id)];
    }
    return $saved;
}

function editor_unpublish(array $job)
{
    editor_ok(wp_update_post(['ID' => $job['id'], 'post_status' => 'draft'], true));
}

function editor_comment(array $job)
{
    wp_insert_comment(wp_slash([
        'comment_post_ID' => $job['id'],
        'comment_author' => 'A reader',
        'comment_content' => $job['text'],
    ])) or throw new Exception('The comment was refused.');
}

function editor_menu(array $job)
{
    $links = [];
    foreach (get_categories(['exclude' => 1]) as $category) {
        $links[] = ['label' => $category->name, 'url' => get_category_link($category)];
    }
    foreach ($job['labels'] as $label) {
        $links[] = ['label' => $label, 'url' => home_url('/')];
    }
    $blocks = array_map(fn ($link) => get_comment_delimited_block_content('core/navigation-link', $link, ''), $links);
    // The theme's header shows the newest menu.
    editor_ok(wp_insert_post(wp_slash([
        'ID' => get_posts(['post_type' => 'wp_navigation'])[0]->ID ?? 0,
        'post_type' => 'wp_navigation',
        'post_status' => 'publish',
        'post_title' => 'Menu',
        'post_content' => '<!-- wp:page-list /-->' . implode('', $blocks),
    ]), true));
}

function editor_upload(array $job)
{
    $file = ['name' => basename($job['file']), 'tmp_name' => $job['file']];
    return wp_get_attachment_url(editor_ok(media_handle_sideload($file, $job['id'])));
}

function editor_night(array $job)
{
    global $wpdb;
    $wpdb->query("UPDATE $wpdb->options SET option_value = 1 WHERE option_name LIKE '%transient_timeout_%'");
    delete_expired_transients(true);
}

if ($job['verb'] !== 'install') {
    wp_set_current_user(1);
}
echo json_encode(('editor_' . $job['verb'])($job));
