# Read by nginx's configure once it has written its Makefile: adds the rule for
# the archive of nginx-free code, and links the module after it.

cat <<END >> "$NGX_MAKEFILE"

$NGX_OBJS/ngx_mesh_module.so:	$mesh_archive
END

if [ -z "$MESH_ARCHIVE" ]; then
    cat <<END >> "$NGX_MAKEFILE"

$NGX_OBJS/nginx:	$mesh_archive

$mesh_archive:	\$(wildcard $mesh_dir/src/*/*.[ch]) \\
		\$(wildcard $mesh_dir/src/*/*.lua) \\
		\$(shell find $mesh_dir/src/console ! -name '.*')
	\$(MAKE) -C $mesh_dir BUILD=\$(abspath $NGX_OBJS/mesh) \\
		HIREDIS='$mesh_hiredis' archive
END
fi
