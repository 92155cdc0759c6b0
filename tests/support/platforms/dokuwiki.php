<?php
// The editor of a DokuWiki site.

$job = json_decode(stream_get_contents(STDIN), true);
$_SERVER['REMOTE_ADDR'] = '127.0.0.1';
$_SERVER['REMOTE_USER'] = 'editor';
define('NOSESSION', true);
require getenv('SITE_ROOT') . '/inc/init.php';

function editor_save(array $job): array
{
    global $ID;
    $urls = [];
    foreach ($job['pages'] as $page) {
        $ID = $page['name'];
        if (!file_exists(metaFN($ID, '.changes'))) {
            // The steps of saveWikiText, which knows no time but now.
            io_writeWikiPage(wikiFN($ID), $page['text'], $ID);
            touch(wikiFN($ID), $page['created']);
            clearstatcache();
            saveOldRevision($ID);
            addLogEntry($page['created'], $ID, DOKU_CHANGE_TYPE_CREATE, 'created', '', null, strlen($page['text']));
        } else {
            saveWikiText($ID, $page['text'], '');
        }
        $urls[] = wl($ID, '', true);
    }
    // Otherwise the first crawl would index each page, and so change the site.
    foreach ($job['pages'] as $page) {
        idx_addPage($ID = $page['name']);
    }
    return $urls;
}

function editor_upload(array $job): string
{
    $name = basename($job['file']);
    $saved = media_save(['name' => $job['file']], $name, true, AUTH_DELETE, 'copy');
    return is_array($saved) ? throw new Exception($saved[0]) : ml($name, '', true, '&', true);
}

echo json_encode(('editor_' . $job['verb'])($job));
